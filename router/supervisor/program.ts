/** The common start of every program of a bus, which is run as `PROGRAM.js STATE_DIR [ARGUMENT…]`. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { hasCode, LogosError, messageOf } from '../base/errors';
import { statePaths } from '../protocol/state-dir';
import { acquireId, onLockLost, releaseId, stateLost } from './processes';

export interface ProgramStart {
  id: string;
  stateDir: string;
  args: string[];
  /** The folder that holds the built programs. */
  runtime: string;
  version: string;
}

/** The exit status of a program that found its id taken. It is no crash. */
export const ALREADY_RUNNING = 75;

export function versionOf(runtime: string): string {
  return z.object({ version: z.string() }).parse(JSON.parse(readFileSync(join(runtime, 'build.json'), 'utf8'))).version;
}

export function runProgram(
  name: string | ((args: string[]) => string),
  main: (start: ProgramStart) => Promise<void>,
): void {
  const [stateDir = '.', ...args] = process.argv.slice(2);
  const id = typeof name === 'string' ? name : name(args);
  // Only Electron's own start needs it. Whatever this program starts must not inherit it.
  delete process.env.ELECTRON_RUN_AS_NODE;
  // Electron would show a workspace's `.asar` files as folders.
  Object.assign(process, { noAsar: true });
  // Taking the lock would create the folder again.
  if (!existsSync(stateDir)) crash(stateLost(stateDir));
  acquireId(stateDir, id)
    .catch((error: unknown) => (hasCode(error, 'Locked') ? process.exit(ALREADY_RUNNING) : crash(error)))
    .then(() => {
      const { isLost } = onLockLost(stateDir, id, () => crash(stateLost(stateDir)));
      // In a folder that has been replaced, these files are another process's.
      process.once('exit', () => isLost() || releaseId(stateDir, id));
      // `stopBus` removes this file and then looks for locks. So either it finds our lock, or we find the file gone.
      if (!existsSync(statePaths.bus(stateDir))) throw new LogosError('NoRouter', 'The bus is down. Run "logos up".');
      return main({ id, stateDir, args, runtime: __dirname, version: versionOf(__dirname) });
    })
    .catch(crash);
}

/** Ends the process. The last line of its log says why, in words that can be shown to the person. */
export function crash(error: unknown): never {
  if (!(error instanceof LogosError)) console.error(error);
  console.error(messageOf(error));
  process.exit(1);
}
