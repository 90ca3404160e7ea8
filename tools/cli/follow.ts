/** Sends a command to a session, and follows the session until it rests or needs the person. */

import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, messageOf } from '../../router/base/errors';
import type { Client } from '../lib/client/bus';
import { SESSION_VARIABLE } from '../lib/config/environment';
import type { Command } from '../lib/contracts/session';
import { familyQuestion } from '../lib/sessions/family';
import { type LoadedSession, loadSession } from '../lib/sessions/load';
import { steer } from '../lib/sessions/steer';
import { watchUntil } from '../lib/sessions/watch';
import type { Status } from '../lib/transcript/status';
import { askPerson, howToAnswer } from './questions';
import { Renderer } from './render';
import { Exit, isInteractive, printJson, warn } from './terminal';

const SETTLE_MS = 1000;

export async function steerAndFollow(
  client: Client,
  id: string,
  command: Command,
  json: boolean,
  loaded?: LoadedSession,
): Promise<Exit> {
  const from = loaded ?? (await loadSession(client.workspace, id));
  const renderer = new Renderer({ live: true });
  const interactive = isInteractive() && !json && !client.env[SESSION_VARIABLE];
  const asked = from.state.question;
  renderer.resume(from.state);
  await steer(client, id, command);
  if (!json && asked && command.type === 'resume') renderer.entry({ ...asked, type: 'ask', at: 0 });

  // The session to tell the person about at the end: this one, or its child that asks.
  let subject = id;
  let asking = new AbortController();
  // The first Ctrl-C stops the turn. A second one, or a closed terminal, leaves the session alone.
  let stopping: Promise<unknown> | undefined;
  const stop = (): void => {
    stopping = steer(client, id, { type: 'stop' }).catch((error: unknown) => warn(messageOf(error)));
  };
  process.once('SIGINT', stop);

  const status = await watchUntil<Status>(client, id, ({ finish, fail, over }) => {
    const handleQuestions = async (now: Status, signal: AbortSignal): Promise<void> => {
      // A wait with no question often ends by itself, because this command has just supplied a key or a resume.
      if (!now.question) await sleep(SETTLE_MS);
      let open = await familyQuestion(client.workspace, id);
      if (!open && !signal.aborted) finish(now);
      // A parent's status names only one waiting child, so look for the next question after each answer.
      for (; open && !signal.aborted; open = await familyQuestion(client.workspace, id)) {
        const { session, question } = open;
        if (session !== id && !json) renderer.entry({ ...question, type: 'ask', at: 0 });
        const reply = interactive ? await askPerson(question, signal) : undefined;
        if (reply) await steer(client, session, reply).catch((error) => hasCode(error, 'NotAsked') || fail(error));
        else if (!signal.aborted) {
          subject = session;
          return finish(session === id ? now : { ...now, reason: question.reason, question });
        }
      }
    };
    over.addEventListener('abort', () => asking.abort());
    return {
      from,
      entry: (entry) => (json ? printJson({ session: id, ...entry }) : renderer.entry(entry)),
      status(now) {
        asking.abort();
        asking = new AbortController();
        if (now.state === 'running') return;
        if (now.state !== 'waiting') finish(now);
        else if (now.needsPerson) handleQuestions(now, asking.signal).catch(fail);
        else if (!json) renderer.line(`… ${now.reason}${countdown(now)}`, 'yellow');
      },
    };
  }).finally(() => process.off('SIGINT', stop));
  await stopping;

  if (json) printJson({ session: id, type: 'status', id, ...status });
  else renderer.line('');
  return reportOutcome(subject, status);
}

const countdown = ({ until }: Status): string =>
  until ? ` (in ${Math.max(0, Math.ceil((until - Date.now()) / 1000))} s)` : '';

function reportOutcome(id: string, { state, reason, question }: Status): Exit {
  switch (state) {
    case 'idle':
      return Exit.done;
    case 'waiting':
      warn(`Session ${id} needs you: ${reason}\n${question ? howToAnswer(id, question) : `Then: logos resume ${id}`}`);
      return Exit.needsPerson;
    case 'stalled':
      warn(`Session ${id} has stalled. ${reason} Nothing is lost: logos resume ${id}`);
      return Exit.stalled;
    default:
      warn(`Session ${id} has ${state}.${reason ? ` ${reason}` : ''}\nTo go on: logos resume ${id}`);
      return Exit.failed;
  }
}
