/** What the tools of the files process share. */

import * as z from 'zod';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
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
export function budgetOf({ context }: Call): number {
  return (z.number().safeParse(context.budget).data ?? DEFAULT_BUDGET) - RESERVE;
}
