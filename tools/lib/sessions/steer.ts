/** Delivers a command to a session's harness, starting one if there is none. A resent command is applied only once. */
import { randomUUID } from 'node:crypto';
import { hasCode, LogosError } from '../../../router/base/errors';
import { within } from '../../../router/base/signal';
import { livingNode } from '../../../router/protocol/table';
import { endProcess, launch, logTail, pidOf } from '../../../router/supervisor/processes';
import { ALREADY_RUNNING } from '../../../router/supervisor/program';
import type { Client } from '../client/bus';
import { currentBuild, scriptOf } from '../client/runtime';
import { withoutKeys } from '../config/environment';
import { type Command, harnessId, steering } from '../contracts/session';
import { existingSession } from './folder';

/** How long a harness may show no sign of life before Resume or Stop ends it. */
const HUNG_MS = 2000;
/** The same for one that is still starting, and for every other command. */
const ANSWER_TIMEOUT_MS = 30_000;
const POLL_MS = 25;
const MAX_STARTS = 5;

/** Resolves with the seq of the session's latest entry, once the command is durable. */
export async function steer(
  client: Client,
  session: string,
  command: Command,
  id: string = randomUUID(),
): Promise<number> {
  const { peer, workspace } = client;
  const node = harnessId(session);
  const mayEnd = command.type === 'resume' || command.type === 'stop';
  const harness = new HarnessProcess(client, session);
  let unanswered = { pid: 0, since: 0 };

  for (;;) {
    const pid = harness.find();
    if (pid !== unanswered.pid) unanswered = { pid, since: performance.now() };
    const seq = livingNode(peer.table, node)?.pid === pid && (await deliver(client, session, { id, command }, pid));
    if (seq) return seq;
    const silence = performance.now() - unanswered.since;
    if (mayEnd && silence > HUNG_MS && !harness.isOurs(pid) && peer.router)
      await endProcess(workspace.stateDir, node, 0, pid);
    else if (silence > ANSWER_TIMEOUT_MS) {
      throw new LogosError(
        'NoProvider',
        `The process of session ${session} does not answer. Resume or Stop will replace it.`,
      );
    }
    const { table } = peer;
    await peer.changed.until(() => peer.table !== table, { timeoutMs: POLL_MS });
  }
}

/**
 * Sends the command, and gives up when the harness has died or shown no sign of life for a while. A harness that is
 * busy replaying a long transcript reports progress, so it is not taken for hung.
 */
async function deliver(
  { peer, workspace }: Client,
  session: string,
  input: { id: string; command: Command },
  pid: number,
): Promise<number | undefined> {
  const node = harnessId(session);
  const abandon = new AbortController();
  const silence = setTimeout(() => abandon.abort(), HUNG_MS);
  const stopWatching = peer.changed.on(() => pidOf(workspace.stateDir, node) !== pid && abandon.abort());
  const options = { signal: abandon.signal, onProgress: () => void silence.refresh() };
  const answered = peer.request(steering(session), input, options);
  try {
    return (await within(answered, { abort: abandon.signal }))?.seq;
  } catch (error) {
    if (hasCode(error, 'NoProvider', 'Cancelled')) return undefined;
    throw error;
  } finally {
    clearTimeout(silence);
    stopWatching();
  }
}

/** Finds or starts the process of a session while one command is being delivered. */
class HarnessProcess {
  private starts = 0;
  private starting: number | undefined;
  private crashed = false;
  private readonly log: string;

  constructor(
    private readonly client: Client,
    private readonly session: string,
  ) {
    this.log = existingSession(client.workspace, session).log;
  }

  isOurs(pid: number): boolean {
    return pid === this.starting;
  }

  /** The pid of the harness, which is started if there is none. */
  find(): number {
    const { workspace, runtime, env } = this.client;
    const { stateDir, home } = workspace;
    const id = harnessId(this.session);
    const pid = pidOf(stateDir, id) ?? this.starting;
    if (pid !== undefined) return pid;
    if (this.crashed || ++this.starts > MAX_STARTS) {
      throw new LogosError('Failed', `The process of session ${this.session} did not start. ${logTail(this.log)}`);
    }
    const script = scriptOf(currentBuild(stateDir)?.runtime ?? runtime, 'harness');
    const ended = (code: number | null): void => {
      this.starting = undefined;
      this.crashed = code !== null && code !== 0 && code !== ALREADY_RUNNING;
    };
    const child = launch({ stateDir, id, script, args: [this.session], env: withoutKeys(env, home), log: this.log });
    this.starting = child.on('exit', ended).on('error', () => ended(1)).pid;
    return this.starting ?? 0;
  }
}
