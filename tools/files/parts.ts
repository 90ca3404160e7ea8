/** What the tools of the files process share. */
import type { Peer } from '../../router/peer/peer';
import type { Workspace } from '../lib/workspace/workspace';
import type { Contention } from './contention';
import type { FileStore } from './store';
import type { Reservations } from './turns';

export interface Services {
  workspace: Workspace;
  joined: Promise<Peer>;
  store: FileStore;
  reservations: Reservations;
  contention: Contention;
}
