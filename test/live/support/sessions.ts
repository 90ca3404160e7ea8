/** Sandboxes on a live model, and waits that suit its pace. */
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sessionIds } from '../../../tools/lib/sessions/folder';
import { Sandbox, type SandboxOptions } from '../../support/sandbox';
import type { Backend, Served } from './backends';
import type { Model } from './model';
import { type Template, TIMEOUT_MS } from './server';

export interface Live extends Served {
  box: Sandbox;
}

/** Disposing of the sandbox ends the server, and keeps the transcripts in test-results/live. */
export async function startLive(
  backend: Backend,
  model: Model,
  template: Template,
  options: SandboxOptions = {},
): Promise<Live> {
  const box = await Sandbox.create(options);
  try {
    const served = await backend.serve(model, template, join(box.folder, 'server'));
    box.onDispose(() => served.server.kill());
    box.onDispose(() => keepTranscripts(box, backend));
    box.configure(served.config);
    return { box, ...served };
  } catch (error) {
    await box.dispose();
    throw error;
  }
}

function keepTranscripts(box: Sandbox, { name }: Backend): void {
  const folder = resolve('test-results', 'live');
  mkdirSync(folder, { recursive: true });
  for (const id of sessionIds(box.workspace)) {
    const { transcript } = box.paths(id);
    if (existsSync(transcript)) cpSync(transcript, join(folder, `${name}-${id}.jsonl`));
  }
}

/** Waits for something that a session's turn should bring about. Throws as soon as the turn ends or asks instead. */
export async function during(box: Sandbox, session: string, happened: () => boolean): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    const entries = box.entries(session).filter(({ type }) => type !== 'delta' && type !== 'prompt');
    if (happened()) return;
    if (['end', 'ask'].includes(entries.at(-1)?.type ?? '') || Date.now() > deadline) {
      const lines = entries.map((entry) => JSON.stringify(entry).slice(0, 400));
      throw new Error(`The session came to rest before ${happened}:\n${lines.join('\n')}`);
    }
    await sleep(100);
  }
}

/** Waits until the session's latest turn is done, and returns the text of its last reply. */
export async function answerOf(box: Sandbox, session: string): Promise<string> {
  await during(box, session, () => {
    const last = box.entries(session).findLast(({ type }) => type === 'input' || type === 'end');
    return last?.type === 'end' && last.outcome === 'done';
  });
  const parts = box.entries(session, 'reply').at(-1)?.parts ?? [];
  return parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
