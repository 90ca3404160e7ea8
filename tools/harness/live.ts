/** A request or a call that is under way. Its live output is recorded in batches, and Stop cancels it. */

import { LogosError } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { WAITING_CHANNEL } from '../../router/peer/call';
import type { CallOptions } from '../../router/peer/calls';
import type { Outcome, Progress } from '../../router/protocol/frames';
import type { Session } from './session';

const BATCH_MS = 50;
/** Past this many characters, a call's output is only sampled: its result carries the rest. */
const RECORDED_IN_FULL = 32 * 1024;
const SAMPLE = { everyMs: 1000, characters: 2048 };
/** How long a provider has to settle a call after Stop. */
const STOP_GRACE_MS = 3000;

export class LiveCall {
  /** The end of what the call has printed. */
  output = '';
  private readonly batches = new Map<string, Progress>();
  private timer: NodeJS.Timeout | undefined;
  private recorded = 0;
  private over = false;

  constructor(
    private readonly session: Session,
    /** The seq of the entry that recorded it. */
    private readonly seq: number,
    private readonly name: string,
    /** The call is cancelled if this comes true while it waits. */
    private readonly isOutdated?: () => boolean,
  ) {}

  /** Stop always works: if the provider does not settle the call in time, this throws `Abandoned`. */
  async run(send: (options: CallOptions) => Promise<Outcome>): Promise<Outcome> {
    const { session, seq, name, isOutdated } = this;
    const { stopped } = session;
    const cancel = new AbortController();
    if (stopped.aborted) cancel.abort();
    let waits = false;
    const cancelIfOutdated = (): void => void (waits && isOutdated?.() && cancel.abort());
    const stopWatching = session.changed.on(cancelIfOutdated);
    const onWaiting = (reason: string, needsPerson?: boolean): void => {
      if (this.over) return;
      session.waiting(String(seq), reason, needsPerson);
      waits = reason !== '';
      cancelIfOutdated();
    };
    const onProgress = (progress: Progress): void =>
      progress.channel === WAITING_CHANNEL ? onWaiting(progress.text, progress.needsPerson) : this.add(progress);
    try {
      const sent = send({ signal: cancel.signal, onWaiting, onProgress });
      const outcome = await within(sent, { abort: stopped });
      if (outcome) return outcome;
      cancel.abort();
      const late = await within(sent, { timeoutMs: STOP_GRACE_MS });
      if (late) return late;
      throw new LogosError('Abandoned', `${name} did not answer after Stop.`);
    } finally {
      onWaiting('');
      this.over = true;
      stopWatching();
      clearTimeout(this.timer);
    }
  }

  /** Records what is still batched. A result makes that needless; a failure does not. */
  flush(): void {
    this.timer = undefined;
    for (const { channel, offset, text } of this.batches.values()) {
      const kept = this.sampled(channel) ? text.slice(-SAMPLE.characters) : text;
      this.session.record({
        type: 'delta',
        of: this.seq,
        channel,
        offset: offset + text.length - kept.length,
        text: kept,
      });
    }
    this.batches.clear();
  }

  private sampled(channel: string): boolean {
    return channel === 'output' && this.recorded > RECORDED_IN_FULL;
  }

  private add(progress: Progress): void {
    if (this.over) return;
    const { channel, offset, text } = progress;
    const batch = this.batches.get(channel);
    const joins = batch && offset === batch.offset + batch.text.length && batch.text.length < RECORDED_IN_FULL * 8;
    this.batches.set(channel, joins ? { ...batch, text: batch.text + text } : progress);
    if (channel === 'output') {
      this.recorded += text.length;
      this.output = (offset === 0 ? text : this.output + text).slice(-RECORDED_IN_FULL / 4);
    }
    this.timer ??= setTimeout(() => this.flush(), this.sampled(channel) ? SAMPLE.everyMs : BATCH_MS);
  }
}
