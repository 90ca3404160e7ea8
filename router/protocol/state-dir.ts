/** Where a bus keeps its files, and how a process finds the router there. */
import { join } from 'node:path';
import * as z from 'zod';
import { readStored } from '../base/stored';

/** A node id as a file name that is legal on every system. */
export const fileName = (id: string): string => encodeURIComponent(id);

export const statePaths = {
  /** It exists for as long as the bus should run. */
  bus: (stateDir: string): string => join(stateDir, 'bus.json'),
  /** Clients hold this lock shared. An idle bus takes it exclusively to stop, so that no client joins meanwhile. */
  useLock: (stateDir: string): string => join(stateDir, 'use.lock'),
  router: (stateDir: string): string => join(stateDir, 'router.json'),
  events: (stateDir: string): string => join(stateDir, 'events.jsonl'),
  checkpoint: (stateDir: string): string => join(stateDir, 'table.json'),
  tokens: (stateDir: string): string => join(stateDir, 'tokens'),
  run: (stateDir: string): string => join(stateDir, 'run'),
  calls: (stateDir: string, id: string): string => join(stateDir, 'calls', `${fileName(id)}.jsonl`),
  storeLock: (stateDir: string, store: string): string => join(stateDir, 'calls', `${fileName(store)}.store.lock`),
  started: (stateDir: string, session: string): string => join(stateDir, 'sessions', fileName(session), 'started.log'),
  log: (stateDir: string, id: string): string => join(stateDir, 'logs', `${fileName(id)}.log`),
};

export const RouterAddress = z.object({ format: z.literal(1), pid: z.int(), url: z.string(), token: z.string() });
export type RouterAddress = z.infer<typeof RouterAddress>;

/** The address that the latest router wrote, whether or not it still lives. */
export function routerAddress(stateDir: string): RouterAddress | undefined {
  return readStored(statePaths.router(stateDir), RouterAddress, { cache: true });
}
