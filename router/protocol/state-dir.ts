/** Where a bus keeps its files. */
import { join } from 'node:path';

/** A node id as a file name that is legal on every system. */
export const fileName = (id: string): string => encodeURIComponent(id);

export const statePaths = {
  /** It exists for as long as the bus should run. */
  bus: (stateDir: string): string => join(stateDir, 'bus.json'),
  /** Its clients share this lock, and a bus ends for being idle only while it holds the lock alone. */
  useLock: (stateDir: string): string => join(stateDir, 'use.lock'),
  router: (stateDir: string): string => join(stateDir, 'router.json'),
  events: (stateDir: string): string => join(stateDir, 'events.jsonl'),
  checkpoint: (stateDir: string): string => join(stateDir, 'table.json'),
  tokens: (stateDir: string): string => join(stateDir, 'tokens'),
  run: (stateDir: string): string => join(stateDir, 'run'),
  calls: (stateDir: string, id: string): string => join(stateDir, 'calls', `${fileName(id)}.jsonl`),
  storeLock: (stateDir: string, store: string): string => join(stateDir, 'calls', `${fileName(store)}.store.lock`),
  log: (stateDir: string, id: string): string => join(stateDir, 'logs', `${fileName(id)}.log`),
};
