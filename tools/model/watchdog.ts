/** Watches one request for silence. Only tokens count as signs of life: a server's pings do not. */

import type { Call } from '../../router/peer/call';
import type { Endpoint } from '../lib/config/endpoints';
import { KnownFailure } from './errors';

const DEFAULTS = { firstTokenSeconds: 600, silenceSeconds: 300 };
/** On a CPU, reading a long prompt takes many minutes, and so does a long call, which Ollama sends only when it is whole. */
export const LOCAL_LIMITS = { firstTokenSeconds: 3600, silenceSeconds: 3600 };
const NOTICE_SECONDS = 10;

export class Watchdog {
  private readonly controller = new AbortController();
  /** Fires when the call is cancelled, or with a `KnownFailure` as its reason when a limit has passed. */
  readonly signal = this.controller.signal;
  private limit: keyof typeof DEFAULTS = 'firstTokenSeconds';
  private state = 'has not begun to answer';
  private timer: NodeJS.Timeout;
  private waitShown = false;

  constructor(
    private readonly model: string,
    private readonly limits: Endpoint,
    private readonly call: Pick<Call, 'signal' | 'progress' | 'waiting'>,
  ) {
    call.signal.throwIfAborted();
    call.signal.addEventListener('abort', this.abort);
    this.timer = this.arm();
  }

  /** Says that the model has produced something. */
  heartbeat(): void {
    if (this.limit === 'silenceSeconds' && !this.waitShown) {
      this.timer.refresh();
      return;
    }
    this.rearm('silenceSeconds', 'has gone silent');
  }

  /** Says that reasoning has begun. A provider may send nothing of it, so it gets as long as a first token does. */
  thinking(): void {
    this.rearm('firstTokenSeconds', 'is thinking');
  }

  /** Passes a piece of the reply on to the caller. */
  progress(text: string, channel: 'text' | 'reasoning'): void {
    if (!text) return;
    this.heartbeat();
    this.call.progress(text, channel);
  }

  /** Ends the request, and with it the provider's work on it. */
  readonly abort = (reason?: unknown): void => this.controller.abort(reason instanceof Error ? reason : undefined);

  dispose(): void {
    this.disarm();
    this.call.signal.removeEventListener('abort', this.abort);
  }

  private rearm(limit: keyof typeof DEFAULTS, state: string): void {
    this.disarm();
    this.limit = limit;
    this.state = state;
    this.timer = this.arm();
  }

  private disarm(): void {
    clearTimeout(this.timer);
    if (this.waitShown) this.call.waiting('');
    this.waitShown = false;
  }

  private arm(): NodeJS.Timeout {
    const { model, limit, state } = this;
    const seconds = this.limits[limit] ?? DEFAULTS[limit];
    const notice = Math.min(NOTICE_SECONDS, seconds / 2);
    const why = this.limits.api === 'ollama' ? ' Ollama sends nothing while it reads the prompt or writes a call.' : '';
    const giveUp = (): void => {
      const advice = `If it needs longer, raise "${limit}" for its endpoint in config.json.`;
      this.abort(new KnownFailure('transient', `${model} sent nothing for ${seconds} s. ${advice}`));
    };
    return setTimeout(() => {
      this.waitShown = true;
      this.call.waiting(`${model} ${state}.${why} It has ${seconds} s in all before Logos tries again.`);
      this.timer = setTimeout(giveUp, (seconds - notice) * 1000);
    }, notice * 1000);
  }
}
