/** What the shell tool and the approval policy must agree on. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';

export const SHELL_TOOL = 'shell';
export const FETCH_TOOL = 'fetch_page';
export const STOP_JOB_TOOL = 'stop_job';
/** Begins the id of each process that runs a command. */
export const JOB_PREFIX = 'job:';

interface Shell {
  name: string;
  system: string;
  posix: boolean;
  argv(command: string): [program: string, ...args: string[]];
}

/** Models write for bash, so it is used whatever the person's login shell is. It reads no profile. */
export function systemShell(): Shell {
  if (process.platform === 'win32') return powerShell();
  const name = existsSync('/bin/bash') ? 'bash' : 'sh';
  return {
    name,
    system: process.platform === 'darwin' ? 'macOS' : 'Linux',
    posix: true,
    argv: (command) => [`/bin/${name}`, '-c', command],
  };
}

const SPEAK_UTF8 = '$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)';
/** By itself PowerShell reports every failure as 1. */
const PASS_ON_STATUS = 'if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }';

function powerShell(): Shell {
  // Windows would look for a bare name in the workspace first.
  const program = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32/WindowsPowerShell/v1.0/powershell.exe');
  // The default policy refuses every script, and `npm` is one.
  const options = ['-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'RemoteSigned', '-Command'];
  return {
    name: 'Windows PowerShell 5.1 (no && or ||)',
    system: 'Windows',
    posix: false,
    argv: (command) => [program, ...options, [SPEAK_UTF8, command, PASS_ON_STATUS].join('\n\n')],
  };
}
