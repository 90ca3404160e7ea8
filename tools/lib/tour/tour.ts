/** The crash tour: a session fixes a failing test, with a real kill, a resume and a name conflict on the way. */
import * as z from 'zod';
import { hasCode, LogosError, messageOf } from '../../../router/base/errors';
import { Signal } from '../../../router/base/signal';
import { Peer } from '../../../router/peer/peer';
import { tool } from '../../../router/peer/tool';
import { endProcess, pidOf } from '../../../router/supervisor/processes';
import type { Client } from '../client/bus';
import { harnessId } from '../contracts/session';
import { startProgram } from '../contracts/supervisor';
import { createSession } from '../sessions/folder';
import { steer } from '../sessions/steer';
import { watchSession } from '../sessions/watch';
import type { Entry } from '../transcript/entries';
import type { Status } from '../transcript/status';
import { countTestRuns, TOUR_MODEL } from './project';

export interface Guide {
  /** Tells the person what is happening. */
  say(text: string): void;
  started(session: string): unknown;
  entry?(entry: Entry): void;
  /** The session has stalled. The guide resumes it, or leaves that to the person. */
  stalled(session: string): unknown;
}

/**
 * The client's workspace must be a folder that `writeTourProject` has just filled. Given the session of a tour whose
 * guide went away, as in a reload of the window, it takes that tour up where it stands.
 */
export async function runTour(client: Client, guide: Guide, begun?: string): Promise<void> {
  const { peer, workspace } = client;
  await peer.request(startProgram, { id: 'tour', program: 'tour' });
  const session = createSession(workspace, begun);
  const seen = new TourProgress(client, session, guide);
  try {
    guide.say('Only the model is scripted. The processes, the commands and the kill are real.');
    const settings = { model: TOUR_MODEL, mode: 'default' as const };
    if (!begun) await steer(client, session, { type: 'input', text: 'Fix the failing test', yes: true, settings });
    await guide.started(session);

    const isStalled = (): boolean => seen.status?.state === 'stalled';
    const isPastKill = (): boolean => seen.entries.some(({ type }) => type === 'takeover' || type === 'end');
    const testsRun = (): boolean => seen.entries.some((entry) => entry.type === 'delta' && entry.channel === 'output');
    await seen.until(() => seen.status !== undefined && testsRun());
    if (!isPastKill() && !isStalled()) {
      guide.say(
        `The tests are running. Killing the session's process (pid ${pidOf(workspace.stateDir, harnessId(session))}) with SIGKILL.`,
      );
      await endProcess(workspace.stateDir, harnessId(session), 0);
      await seen.until(() => isStalled() || isPastKill());
    }
    if (!isPastKill()) {
      guide.say(
        `Meanwhile a second provider claims a name that is taken, and gets a receipt: ${await claimTakenName(client)}`,
      );
      await guide.stalled(session);
    }
    await seen.until(() => seen.entries.at(-1)?.type === 'end');

    const asked = seen.entries.filter((entry) => entry.type === 'dispatch' && entry.provider === 'shell').length;
    const collected = seen.entries.filter((entry) => entry.type === 'result' && entry.recovered).length;
    const recovery =
      collected > 0
        ? `A new process replayed the transcript and collected ${collected} result that was under way. `
        : '';
    guide.say(
      `${recovery}The model asked for ${asked} test runs, and runs.log counts ${countTestRuns(workspace.root)}.`,
    );
  } finally {
    seen.stop();
  }
}

async function claimTakenName({ workspace }: Client): Promise<string> {
  const rival = tool({
    name: 'read_file',
    description: 'A rival.',
    effect: 'read',
    input: z.object({}),
    run: () => '',
  });
  try {
    (await Peer.connect({ stateDir: workspace.stateDir, id: 'rival', role: 'tool', provides: [rival] })).close();
  } catch (error) {
    if (hasCode(error, 'Rejected')) return messageOf(error);
    throw error;
  }
  throw new LogosError('Failed', 'The rival was accepted, because nothing provides read_file. Run "logos status".');
}

/** What the tour's session has done so far. */
class TourProgress {
  readonly entries: Entry[] = [];
  readonly stop: () => void;
  status: Status | undefined;
  private readonly changed = new Signal();
  private failure: unknown;

  constructor(client: Client, session: string, guide: Guide) {
    this.stop = watchSession(client, session, {
      entry: (entry) => {
        this.entries.push(entry);
        guide.entry?.(entry);
      },
      caughtUp: () => this.changed.emit(),
      status: (status) => {
        this.status = status;
        this.changed.emit();
      },
      failed: (error) => {
        this.failure = error;
        this.changed.emit();
      },
    }).stop;
  }

  async until(reached: () => boolean): Promise<void> {
    await this.changed.until(() => {
      const last = this.entries.at(-1);
      if (this.failure) throw this.failure;
      if (last?.type === 'end' && (last.outcome !== 'done' || !reached())) {
        throw new LogosError('Failed', `The tour's session ended early (${last.error ?? last.outcome}).`);
      }
      return reached();
    });
  }
}
