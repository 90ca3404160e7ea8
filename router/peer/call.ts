/** A call as its provider sees it. */
import type { CallFrame, Progress, SessionRef } from '../protocol/frames';
import { PROGRESS_BACKLOG } from '../protocol/limits';
import type { Caller } from '../protocol/node';

export interface Call {
  /** The same each time this call is sent, so it serves as an idempotency key. */
  readonly id: string;
  readonly caller: Caller;
  readonly session: SessionRef | undefined;
  /** What the tool asked for in its `context` list. */
  readonly context: Record<string, unknown>;
  /** Fires when the caller cancels. A caller that dies cancels nothing that is journalled. */
  readonly signal: AbortSignal;
  /** Adds to the live output. `skipped` counts characters before `text` that the tool itself left out. */
  progress(text: string, channel?: string, skipped?: number): void;
  /** Says what the call waits for. An empty reason ends the wait. `needsPerson` means that only the person can end it. */
  waiting(reason: string, needsPerson?: boolean): void;
}

export const WAITING_CHANNEL = 'waiting';

export type Watcher = (progress: Progress) => void;

/** Most calls never look at their signal or report progress, so both are made on first use. */
export class RunningCall implements Call {
  readonly id: string;
  readonly session: SessionRef | undefined;
  readonly context: Record<string, unknown>;
  cancelled = false;
  private controller: AbortController | undefined;
  private backlog: Map<string, Progress> | undefined;
  private watchers: Watcher[] = [];

  constructor(
    frame: Pick<CallFrame, 'id' | 'session' | 'context'>,
    readonly caller: Caller,
  ) {
    this.id = frame.id ?? '';
    this.session = frame.session;
    this.context = frame.context ?? {};
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.cancelled) this.controller.abort();
    return this.controller.signal;
  }

  cancel(): void {
    this.cancelled = true;
    this.controller?.abort();
  }

  /** A watcher first gets the backlog, which is how a new harness sees the output that its predecessor saw. */
  watch(watcher: Watcher): void {
    this.watchers.push(watcher);
    if (this.backlog) this.latest().forEach(watcher);
  }

  latest(): Progress[] {
    return [...(this.backlog?.values() ?? [])];
  }

  progress(text: string, channel = 'output', skipped = 0): void {
    const held = this.backlog?.get(channel) ?? { offset: 0, text: '' };
    const offset = held.offset + held.text.length + skipped;
    const all = skipped > 0 ? text : held.text + text;
    const kept = all.length > 2 * PROGRESS_BACKLOG ? all.slice(-PROGRESS_BACKLOG) : all;
    this.report({ channel, offset, text }, { channel, offset: offset + text.length - kept.length, text: kept });
  }

  waiting(reason: string, needsPerson?: boolean): void {
    const progress = { channel: WAITING_CHANNEL, offset: 0, text: reason, needsPerson };
    this.report(progress, progress);
  }

  private report(progress: Progress, backlog: Progress): void {
    this.backlog ??= new Map();
    this.backlog.set(progress.channel, backlog);
    for (const watcher of this.watchers) watcher(progress);
  }
}
