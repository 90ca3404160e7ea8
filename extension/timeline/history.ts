/** Keeps a chart of the bus's recent past, from the event stream and from the transcripts of the latest sessions. */
import type { Chart } from '../../media/timeline/chart';
import type { Dispose } from '../../router/base/signal';
import type { Follower } from '../../router/journal/follow';
import { ROUTER } from '../../router/protocol/node';
import { isRunning } from '../../router/supervisor/processes';
import { sessionOfNode } from '../../tools/lib/contracts/session';
import { followSession } from '../../tools/lib/sessions/load';
import type { Host } from '../host';
import { nodeName } from '../names';
import { followEvents } from '../sidebar/event-feed';
import { CallFold, ProcessFold } from './lanes';

const TAIL_BYTES = 8 * 1024 * 1024;
const SESSIONS = 32;
const PROVIDERS = 40;

export class BusHistory {
  private processes = new ProcessFold();
  private readonly sessions = new Map<string, { calls: CallFold; following: Follower }>();
  private readonly stops: Dispose[];

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {
    const update = (): void => {
      this.followLatest();
      changed();
    };
    this.stops = [
      host.sessions.changed.on(update),
      followEvents(host, {
        lastBytes: TAIL_BYTES,
        reset: () => {
          this.processes = new ProcessFold();
        },
        event: (event) => this.processes.add(event),
        caughtUp: update,
      }),
    ];
  }

  chart(): Chart {
    const { lanes } = this.processes;
    const calls = [...this.sessions.values()].flatMap(({ calls }) => calls.spans);
    // With no router, nothing records an end, so no process is drawn as running now.
    const knownUntil = isRunning(this.host.workspace.stateDir, ROUTER) ? undefined : this.processes.lastAt;
    const ids = [...lanes.keys()];
    const providers = ids
      .filter((id) => id !== ROUTER && !sessionOfNode(id))
      .slice(-PROVIDERS)
      .sort();
    const sessions = ids.filter((id) => this.sessions.has(sessionOfNode(id) ?? ''));
    const start = (id: string): number => lanes.get(id)?.lives[0]?.from ?? 0;
    return {
      now: Date.now(),
      omitted: {
        sessions: this.listed().length - sessions.length,
        calls: [...this.sessions.values()].reduce((sum, { calls }) => sum + calls.dropped, 0),
      },
      lanes: [...sessions.sort((a, b) => start(a) - start(b)), ...providers, ROUTER].map((id) => {
        const session = this.host.sessions.get(sessionOfNode(id) ?? '');
        const { lives = [], marks = [] } = lanes.get(id) ?? {};
        return {
          id,
          label: nodeName(id, this.host.sessions.titleOf),
          lives: lives.map((life) => ({ ...life, to: life.to ?? knownUntil })),
          marks,
          calls: calls.filter((call) => (session ? call.session === session.id : call.provider === id)),
        };
      }),
    };
  }

  close(): void {
    for (const stop of this.stops) stop();
    for (const { following } of this.sessions.values()) following.stop();
  }

  /** The sessions that have a lane and still exist. The one last heard of comes last. */
  private listed(): string[] {
    return [...this.processes.lanes.keys()].flatMap((id) => this.host.sessions.get(sessionOfNode(id) ?? '')?.id ?? []);
  }

  private followLatest(): void {
    const { host, sessions } = this;
    const latest = this.listed().slice(-SESSIONS);
    for (const [id, { following }] of sessions) {
      if (latest.includes(id)) continue;
      following.stop();
      sessions.delete(id);
    }
    for (const id of latest.filter((id) => !sessions.has(id))) {
      const calls = new CallFold(id);
      const failed = (error: unknown): void => host.log.warn(`The timeline shows only part of ${id}: ${error}`);
      const following = followSession(host.workspace, id, {
        entry: (entry) => calls.add(entry),
        caughtUp: this.changed,
        failed,
      });
      sessions.set(id, { calls, following });
    }
  }
}
