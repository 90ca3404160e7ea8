/** What the tools of the files process share. */

import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { contextOf } from '../lib/calls/context';
import type { Workspace } from '../lib/workspace/workspace';
import type { Contention } from './contention';
import type { Reservations } from './reservations';
import type { FileStore } from './store';

export interface Services {
  workspace: Workspace;
  joined: Promise<Peer>;
  store: FileStore;
  reservations: Reservations;
  contention: Contention;
}

const DEFAULT_BUDGET = 60_000;
/** Left for the notes at the end of a result. */
const RESERVE = 600;

/** How much text one result may hold. The harness would cut a longer one, and the read set would no longer match it. */
export function budgetOf(call: Call): number {
  return (contextOf(call, 'budget') ?? DEFAULT_BUDGET) - RESERVE;
}
