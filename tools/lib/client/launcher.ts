/** Shell scripts that run a JavaScript file on this process's own runtime, for a person who may have no Node. */
import { homedir } from 'node:os';
import { isAbsolute, relative } from 'node:path';
import { isInside } from '../workspace/paths';

const forSh = (path: string): string => `'${path.replaceAll("'", `'\\''`)}'`;

/** Windows reads a batch file in an old code page, which would garble a name such as José, so the home is not spelled out. */
function forCmd(path: string): string {
  const inHome = isAbsolute(path) && isInside(homedir(), path);
  const rest = (inHome ? relative(homedir(), path) : path).replaceAll('%', '%%');
  return inHome ? `"%USERPROFILE%\\${rest}"` : `"${rest}"`;
}

export const shLauncher = (script: string): string =>
  `#!/bin/sh\nELECTRON_RUN_AS_NODE=1 exec ${forSh(process.execPath)} ${forSh(script)} "$@"\n`;

export const cmdLauncher = (script: string): string =>
  `@echo off\r\nsetlocal\r\nset ELECTRON_RUN_AS_NODE=1\r\n${forCmd(process.execPath)} ${forCmd(script)} %*\r\n`;
