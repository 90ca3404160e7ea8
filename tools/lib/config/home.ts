/** The folder of the person's config and of all state. */
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export function logosHome(env: NodeJS.ProcessEnv): string {
  return resolve(env.LOGOS_HOME || join(homedir(), '.logos'));
}

export const buildsFolder = (home: string): string => join(home, 'runtime');
