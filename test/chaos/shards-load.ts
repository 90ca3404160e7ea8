/** Agents that contend for shards, and write down all that they send and are told. */
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import type { ShardClient } from '../support/shards';
import { type Attempt, History, judge } from './shards-judge';

const NEVER = Number.MAX_SAFE_INTEGER;
const READ_TIMEOUT_MS = 120_000;

export class Load {
  readonly counts = { attempts: 0, accepted: 0, refused: 0, unknown: 0 };
  /** Commits accepted, by service. */
  readonly acceptedBy: number[];
  private readonly history = new History();
  private readonly keys: string[];
  private readonly dice: number[];
  private rolls = 0;

  constructor(
    private readonly services: ShardClient[],
    private readonly agents: number,
    seed: number,
  ) {
    this.keys = Array.from({ length: agents }, (_, index) => `shard/${index}`);
    this.dice = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 10_007 });
    this.acceptedBy = services.map(() => 0);
  }

  async run(goesOn: () => boolean) {
    for (const key of this.keys) await this.services[0].create(key, 'empty');
    await Promise.all(Array.from({ length: this.agents }, (_, index) => this.work(index, goesOn)));
    const finalVersions = new Map<string, number>();
    for (const key of this.keys) finalVersions.set(key, await this.read(key));
    return judge(this.history, finalVersions);
  }

  private roll(sides: number) {
    return this.dice[this.rolls++ % this.dice.length] % sides;
  }

  /** An agent writes either of two shards, each of which it shares with a neighbour. It never names its read set. */
  private async work(index: number, goesOn: () => boolean) {
    const agent = `agent-${index}`;
    const mine = [0, 1].map((offset) => this.keys[(index + offset) % this.keys.length]);
    const held = new Map<string, number>();
    let doubtful = mine;
    while (goesOn()) {
      const content = `attempt ${++this.counts.attempts}`;
      for (const key of doubtful) held.set(key, await this.read(key, agent));
      const key = mine[this.roll(mine.length)];
      const service = this.roll(this.services.length);
      const attempt: Attempt = { content, key, reads: [...held], began: this.history.now(), ended: NEVER };
      const answer = await this.services[service].commit(agent, key, held.get(key), content).catch(() => undefined);

      if (answer?.status === 409) {
        this.counts.refused++;
        doubtful = answer.body.stale.map((read) => read.key);
        continue;
      }
      this.history.attempts.set(content, attempt);
      if (answer?.status === 200) {
        this.counts.accepted++;
        this.acceptedBy[service]++;
        attempt.ended = this.history.now();
        this.history.saw(key, answer.body.new_version, content);
        held.set(key, answer.body.new_version);
        doubtful = [];
      } else if (!answer || answer.status === 503) {
        this.counts.unknown++;
        doubtful = [key];
      } else throw new Error(`A commit was answered with ${JSON.stringify(answer)}`);
    }
  }

  private async read(key: string, agent?: string) {
    for (const deadline = Date.now() + READ_TIMEOUT_MS; ; await sleep(20)) {
      const answer = await this.services[this.roll(this.services.length)].read(key, agent).catch(() => undefined);
      if (answer?.status === 200) {
        this.history.saw(key, answer.body.version, answer.body.content);
        return answer.body.version;
      }
      if ((answer && answer.status !== 503) || Date.now() > deadline) {
        throw new Error(`A read was answered with ${JSON.stringify(answer)}`);
      }
    }
  }
}
