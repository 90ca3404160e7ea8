/**
 * What a runner and the shell tool share. A job's folder is made under a pending name, and the runner renames it
 * before it starts the command. So removing the pending folder either proves that the command never starts, or fails.
 */
import { join } from 'node:path';
import { JOB_PREFIX } from '../contracts/shell';

/** Sent to a runner over a pipe, so that the environment is never in a file. */
export interface RunRequest {
  job: string;
  argv: [program: string, ...args: string[]];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface JobPaths {
  pending: string;
  folder: string;
  exit: string;
}

export const runnerId = (job: string): string => JOB_PREFIX + job;

export const jobsFolder = (stateDir: string): string => join(stateDir, 'jobs');

export function jobPaths(stateDir: string, job: string): JobPaths {
  const folder = join(jobsFolder(stateDir), job);
  return { pending: `${folder}.pending`, folder, exit: join(folder, 'exit.json') };
}
