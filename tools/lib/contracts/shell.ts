/** What the shell tool, the harness and the approval policy must agree on. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { service } from '../../../router/peer/tool';

export const SHELL_TOOL = 'shell';
export const FETCH_TOOL = 'fetch_page';
export const STOP_JOB_TOOL = 'stop_job';
/** Begins the id of each process that runs a command. */
export const JOB_PREFIX = 'job:';

export const endedJobs = service({
  name: 'shell.endedJobs',
  description: 'Says which of these jobs of the calling session have ended, and how, in words for its model.',
  input: z.object({ ids: z.array(z.string()) }),
  output: z.array(z.object({ id: z.string(), text: z.string() })),
});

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
/**
 * By itself PowerShell reports every failure as 1. And in 5.1, a program that succeeds counts as failed if its standard
 * error is redirected and it writes anything there. That leaves a `NativeCommandError`, which is no failure.
 */
const PASS_ON_STATUS = [
  'if ($?) { exit 0 }',
  'if ($LASTEXITCODE) { exit $LASTEXITCODE }',
  "if ($LASTEXITCODE -eq 0 -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { exit 0 }",
  'exit 1',
].join('; ');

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
