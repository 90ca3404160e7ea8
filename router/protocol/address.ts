/** How a process finds the router. */
import * as z from 'zod';
import { readStored } from '../base/stored';
import { statePaths } from './state-dir';

export const RouterAddress = z.object({ format: z.literal(1), pid: z.int(), url: z.string(), token: z.string() });
export type RouterAddress = z.infer<typeof RouterAddress>;

/** The address that the latest router wrote, whether or not it still lives. */
export function routerAddress(stateDir: string): RouterAddress | undefined {
  return readStored(statePaths.router(stateDir), RouterAddress, { cache: true });
}
