/**
 * Sub-sessions. A child's id follows from the call that made it, and its report is that call's result. So whichever
 * process dies, the same children go on, and each reports once.
 */
import * as z from 'zod';
import { messageOf } from '../../router/base/errors';
import { childId } from '../lib/sessions/family';
import { createSession } from '../lib/sessions/folder';
import { loadSession } from '../lib/sessions/load';
import { steer } from '../lib/sessions/steer';
import { watchUntil } from '../lib/sessions/watch';
import type { OpenCall, SessionState } from '../lib/transcript/state';
import { isBusy, type Status, statusOf } from '../lib/transcript/status';
import { replyText } from '../lib/transcript/wording';
import { localTool } from './local-tool';
import type { Session } from './session';

const Task = z.object({
  task: z.string().min(1).describe('All that the child needs to know: it sees nothing of this conversation.'),
  paths: z
    .array(z.string())
    .optional()
    .describe('Globs of the files that it alone may write. Without any, it can only read.'),
});

interface Child extends z.infer<typeof Task> {
  id: string;
}

interface Report {
  child: Child;
  state: Status['state'];
  text: string;
}

export const delegate = localTool({
  name: 'delegate',
  aliases: ['task', 'agent', 'spawn_agent'],
  category: 'delegate',
  description:
    'Hand independent tasks to child sessions that work in parallel, and wait for their reports. Give each its own paths, with no overlap. It pays for sizeable tasks, and for searches whose details you do not need.',
  input: z.object({ tasks: z.array(Task).min(1).max(8) }),
  longRunning: true,
  offered: ({ state }) => state.header?.parent === undefined,
  async run({ tasks }, session, call) {
    // After Stop and Resume the call has a new id, so it carries the ids of the children that it continues.
    const named = call.by === 'resume' ? z.array(z.string()).parse(call.args.children) : [];
    const children = tasks.map((task, index) => ({
      ...task,
      id: named[index] ?? childId(session.id, call.id, index),
    }));
    // An error in one child becomes its report, so that the others can still finish.
    const reports = await Promise.all(
      children.map((child) =>
        runChild(session, call, child).catch(
          (error: unknown): Report => ({ child, state: 'failed', text: messageOf(error) }),
        ),
      ),
    );

    const text = reports
      .map(({ child, state, text }) => `## Child ${child.id} (${state === 'idle' ? 'done' : state})\n${text}`)
      .join('\n\n');
    const stopped = session.stopped.aborted
      ? reports.filter(({ state }) => state === 'stopped').map(({ child }) => child)
      : [];
    const args = { tasks: stopped.map(({ id: _, ...task }) => task), children: stopped.map(({ id }) => id) };
    const output = { text, details: { children: children.map(({ id }) => id) } };
    return {
      ...output,
      unfinished: stopped.length > 0 ? { name: call.name, args } : undefined,
    };
  },
});

async function runChild(session: Session, call: OpenCall, child: Child): Promise<Report> {
  const { client, workspace } = session;
  const { id } = child;
  await session.store(() => createSession(workspace, id, { session: session.id, call: call.id }));
  await startChild(session, call, child);

  const from = await loadSession(workspace, id);
  return watchUntil<Report>(client, id, ({ finish, fail, over }) => {
    const forward = (type: 'stop' | 'resume'): void => {
      const command = type === 'stop' ? { type } : { type, yes: session.state.turn?.yes || undefined };
      if (isBusy(statusOf(from.state))) steer(client, id, command).catch(fail);
    };
    const stopListening = session.resumed.on(() => forward('resume'));
    over.addEventListener('abort', stopListening);
    if (session.stopped.aborted) forward('stop');
    else session.stopped.addEventListener('abort', () => forward('stop'), { signal: over });
    return {
      from,
      status(status, state) {
        session.waiting(id, waitReason(id, status), status.state === 'stalled' || status.needsPerson);
        if (status.state === 'stalled' && session.stopped.aborted) forward('stop');
        if (!isBusy(status) && status.state !== 'stalled') finish({ child, ...reportOf(status, state) });
      },
    };
  }).finally(() => session.waiting(id, ''));
}

/** Gives a new child its task, and resumes one that has it already. */
async function startChild(
  { client, workspace, state: parent, stopped }: Session,
  call: OpenCall,
  { id, task, paths = [] }: Child,
): Promise<void> {
  const { state } = await loadSession(workspace, id);
  const yes = parent.turn?.yes || undefined;
  if (stopped.aborted) return;
  if (!state.turn && !state.ended) {
    const { model, effort, mode } = parent.settings;
    const settings = { model, effort, mode: paths.length > 0 ? mode : 'plan', owns: paths } as const;
    await steer(
      client,
      id,
      { type: 'input', text: task, sender: { unattended: parent.sender?.unattended }, yes, settings },
      `${id}/task`,
    );
  } else if (state.turn || (call.by === 'resume' && call.dispatches === 1 && state.ended?.outcome === 'stopped')) {
    await steer(client, id, { type: 'resume', yes });
  }
}

function waitReason(id: string, { state, reason }: Status): string {
  if (state === 'stalled') return `Its child ${id} has stalled. Resume either of them.`;
  return state === 'waiting' ? `Its child ${id} waits: ${reason}` : '';
}

function reportOf({ state, reason }: Status, { context, ended }: SessionState): Omit<Report, 'child'> {
  if (!ended) return { state: 'stopped', text: 'It was stopped before it began.' };
  if (state !== 'idle') return { state, text: reason ?? 'It was stopped before it finished.' };
  const parts = context.findLast((message) => message.role === 'assistant')?.parts ?? [];
  const text = replyText(parts);
  return { state, text: text || 'It finished without a report.' };
}
