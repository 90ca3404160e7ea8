/** The tokens of providers' listeners. They lie in owner-only files, never in the table or the event stream. */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../base/stored';
import { statePaths } from '../protocol/state-dir';
import { isAlive } from '../supervisor/processes';

const tokenPath = (stateDir: string, pid: number, port: number): string =>
  join(statePaths.tokens(stateDir), `${pid}-${port}`);

/** Stores this process's token, clears away those of the dead, and returns the way to remove it. */
export function storeToken(stateDir: string, port: number, token: string): () => void {
  const path = tokenPath(stateDir, process.pid, port);
  replaceFile(path, token, { cache: true });
  const folder = statePaths.tokens(stateDir);
  for (const name of readdirSync(folder)) {
    if (!isAlive(Number.parseInt(name, 10))) rmSync(join(folder, name), { force: true });
  }
  return () => rmSync(path, { force: true });
}

export function readToken(stateDir: string, pid: number, port: number): string {
  return readFileSync(tokenPath(stateDir, pid, port), 'utf8');
}
