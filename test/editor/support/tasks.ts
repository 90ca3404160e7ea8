/** Scripts that tell sessions apart by their first prompt, and a command that runs until it is let go. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { deleteSessions } from '../../../tools/lib/sessions/disk';
import { listSessions } from '../../../tools/lib/sessions/list';
import { canStop } from '../../../tools/lib/transcript/status';
import { eventually, type Sandbox } from '../../support/sandbox';
import { call, type Reply, type Script } from '../../support/scripted-model';

export const byPrompt =
  (tasks: Record<string, Reply[]>): Script =>
  ({ messages }, round) => {
    const prompt = JSON.stringify(messages.find(({ role }) => role === 'user').content);
    return Object.entries(tasks).find(([start]) => prompt.includes(start))?.[1][round] ?? { text: 'Done.' };
  };

export function heldCommand(name: string) {
  return {
    reply: call('shell', {
      command: `echo run >> ${name}.runs; until [ -e ${name}.go ]; do sleep 0.05; done; echo "${name}: $((6 * 7))"`,
    }),
    /** What it prints, which the command itself does not spell out. */
    output: `${name}: 42`,
    started: (box: Sandbox) => eventually(() => existsSync(join(box.root, `${name}.runs`)), `${name} to start`),
    release: (box: Sandbox) => box.write(`${name}.go`, ''),
    runs: (box: Sandbox) => box.read(`${name}.runs`).split('\n').length - 1,
  };
}

/** Stops and deletes every session, so that the next test begins with none. */
export async function removeSessions(box: Sandbox) {
  const sessions = await listSessions(box.workspace);
  await Promise.all(sessions.filter(canStop).map(({ id }) => box.steer(id, { type: 'stop' })));
  await deleteSessions(
    box.workspace,
    sessions.map(({ id }) => id),
  );
}
