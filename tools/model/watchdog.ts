/** Watches one request for silence. Only tokens count as signs of life: a server's pings do not. */

import type { Call } from '../../router/peer/call';
import type { Endpoint } from '../lib/config/endpoints';
import { KnownFailure } from './errors';

const DEFAULTS = { firstTokenSeconds: 600, silenceSeconds: 300 };
const NOTICE_SECONDS = 10;

export class Watchdog {
  private readonly controller = new AbortController();
  /** Fires when the call is cancelled, or with a `KnownFailure` as its reason when a limit has passed. */
  readonly signal = this.controller.signal;
  private limit: keyof typeof DEFAULTS = 'firstTokenSeconds';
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
    this.disarm();
    this.limit = 'silenceSeconds';
    this.timer = this.arm();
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

  private disarm(): void {
    clearTimeout(this.timer);
    if (this.waitShown) this.call.waiting('');
    this.waitShown = false;
  }

  private arm(): NodeJS.Timeout {
    const { model, limit } = this;
    const seconds = this.limits[limit] ?? DEFAULTS[limit];
    const notice = Math.min(NOTICE_SECONDS, seconds / 2);
    const state = limit === 'firstTokenSeconds' ? 'has not begun to answer' : 'has gone silent';
    const giveUp = (): void => {
      const advice = `If it needs longer, raise "${limit}" for its endpoint in config.json.`;
      this.abort(new KnownFailure('transient', `${model} sent nothing for ${seconds} s. ${advice}`));
    };
    return setTimeout(() => {
      this.waitShown = true;
      this.call.waiting(`${model} ${state}. It has ${seconds} s in all before Logos tries again.`);
      this.timer = setTimeout(giveUp, (seconds - notice) * 1000);
    }, notice * 1000);
  }
}
