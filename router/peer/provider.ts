/** The serving half of a peer: admits the calls that arrive on a link, and answers each exactly once. */
import { LogosError, toFailure } from '../base/errors';
import { Signal } from '../base/signal';
import {
  type CallFrame,
  type Failure,
  type Frame,
  type FrameOf,
  type Outcome,
  type Progress,
  QUIESCE,
  type Stats,
} from '../protocol/frames';
import { CONGESTED_BYTES, MAX_CALLS_PER_LINK } from '../protocol/limits';
import type { Caller } from '../protocol/node';
import type { AtMostOnce } from './at-most-once';
import { RunningCall, type Watcher } from './call';
import { type Link, type LinkHandlers, unexpected } from './link';
import { outcomeUnknown, type Tool } from './tool';

/** A call that has been received on a link and not yet answered. */
interface ReceivedCall {
  call?: RunningCall;
  cancelled: boolean;
  journalled: boolean;
}

const noIntent = (): Promise<void> => Promise.resolve();

export class Provider {
  /** Fires when the last open call is answered, and when a link closes. */
  readonly workEnded = new Signal();
  tools = new Map<string, Tool>();
  journal: { id: string; opened: Promise<AtMostOnce> } | undefined;
  /** While it leaves, it rejects calls that it has not begun. */
  leaving = false;
  openCalls = 0;
  links = 0;
  private readonly stats = new Map<string, Stats[string]>();
  /** The link of whoever has quiesced this node to dismiss it. If that link closes, the node takes calls again. */
  private quiescedBy: Link | undefined;

  private get rejectsNewCalls(): boolean {
    return this.leaving || this.quiescedBy?.open === true;
  }

  provide(tools: Tool[]): void {
    const all = tools.flatMap((tool) => [tool, ...(tool.companions?.() ?? [])]);
    this.tools = new Map(all.map((tool) => [tool.capability.name, tool]));
  }

  /** Serves a link from one caller, or from the router, which names the caller of each call. */
  accept(link: Link, caller: Caller | 'router'): LinkHandlers {
    const open = new Map<number, ReceivedCall>();
    if (caller !== 'router') this.links++;
    return {
      frame: (frame) => {
        if (frame.type === 'call' && frame.name === QUIESCE) void this.quiesce(link, frame.n);
        else if (frame.type === 'call') this.serve(link, open, frame, caller === 'router' ? frame.caller : caller);
        else if (frame.type === 'release') void this.release(link, frame);
        else if (frame.type === 'cancel') cancel(open.get(frame.n));
        else if (frame.type === 'stats') answer(link, frame.n, { value: Object.fromEntries(this.stats) });
        else if (frame.type !== 'error') throw unexpected(frame);
      },
      closed: () => {
        for (const call of open.values()) if (!call.journalled) cancel(call);
        if (caller !== 'router') this.links--;
        this.workEnded.emit();
      },
    };
  }

  private serve(link: Link, open: Map<number, ReceivedCall>, frame: CallFrame, caller: Caller | undefined): void {
    const { n } = frame;
    const began = performance.now();
    const reply = (result: Answer): void => {
      answer(link, n, result);
      this.count(frame.name, performance.now() - began, result);
    };
    let running: Awaited<ReturnType<Tool['run']>> | Promise<Answer>;
    const entry: ReceivedCall = { cancelled: frame.cancelled ?? false, journalled: false };
    try {
      if (!caller) throw new LogosError('BadFrame', 'A forwarded call must name its caller.');
      if (open.size >= MAX_CALLS_PER_LINK) throw new LogosError('Unavailable', `${frame.name} has too many calls.`);
      const tool = this.admit(frame, caller);
      const watcher = relay(link, n, entry);
      // A costly read without an id could never be asked for again, so it is not journalled.
      entry.journalled = tool.journalled && (frame.id !== undefined || tool.capability.effect !== 'read');
      running = entry.journalled
        ? this.runOnce(tool, frame, caller, entry, watcher)
        : this.runUnjournalled(tool, frame, caller, entry, watcher);
    } catch (error) {
      reply({ error: toFailure(error) });
      return;
    }
    if (!(running instanceof Promise)) {
      reply(running);
      return;
    }
    open.set(n, entry);
    this.openCalls++;
    const done = (result: Answer): void => {
      reply(result);
      open.delete(n);
      if (--this.openCalls === 0) this.workEnded.emit();
    };
    running.then(done, (error: unknown) => done({ error: toFailure(error) }));
  }

  private count(name: string, ms: number, { error }: Answer): void {
    const stats = this.stats.get(name) ?? { calls: 0, failures: 0, totalMs: 0 };
    if (stats.calls++ === 0 && this.tools.has(name)) this.stats.set(name, stats);
    if (error) stats.failures++;
    stats.totalMs += ms;
  }

  private admit({ name, journal, within }: CallFrame, caller: Caller): Tool {
    const tool = this.tools.get(name);
    if (!tool) throw new LogosError('Unavailable', `${name} is no longer provided here.`);
    if (tool.callers && !tool.callers.includes(caller.role) && !tool.callers.includes(caller.id)) {
      throw new LogosError('Forbidden', `${name} cannot be called by ${caller.id}, whose role is ${caller.role}.`);
    }
    if (tool.capability.effect === 'outward' && caller.role === 'tool' && !within) {
      throw new LogosError('Forbidden', `${name} needs approval, so a tool can call it only within an outward call.`);
    }
    if (tool.capability.effect !== 'read' && journal !== undefined && journal !== this.journal?.id) {
      throw outcomeUnknown(name, 'it was sent to a provider that has since been replaced');
    }
    return tool;
  }

  private runUnjournalled(
    tool: Tool,
    frame: CallFrame,
    caller: Caller,
    entry: ReceivedCall,
    watcher: Watcher,
  ): Answer | Promise<Answer> {
    if (this.rejectsNewCalls) throw leaving(frame);
    if (entry.cancelled) throw new LogosError('Cancelled', `${frame.name} was cancelled before it began.`);
    entry.call = new RunningCall(frame, caller);
    entry.call.watch(watcher);
    return tool.run(frame.args, entry.call, noIntent);
  }

  private async runOnce(
    tool: Tool,
    frame: CallFrame,
    caller: Caller,
    entry: ReceivedCall,
    watcher: Watcher,
  ): Promise<Answer> {
    const { id } = frame;
    if (id === undefined) throw new LogosError('BadFrame', `A call to ${frame.name} needs an id.`);
    const once = await this.journal?.opened;
    if (!once || (this.rejectsNewCalls && !once.knows(id))) throw leaving(frame);
    const { call, settled, recovered } = once.attach(tool, { ...frame, id, cancelled: entry.cancelled }, caller);
    entry.call = call;
    call?.watch(watcher);
    if (entry.cancelled) call?.cancel();
    const { value, anchor, error } = await settled;
    return { value, anchor, error, recovered: recovered || undefined };
  }

  private async quiesce(link: Link, n: number): Promise<void> {
    await this.workEnded.until(() => this.openCalls === 0 || !link.open);
    if (link.open) this.quiescedBy = link;
    answer(link, n, {});
  }

  private async release(link: Link, { n, journal, ids }: FrameOf<'release'>): Promise<void> {
    try {
      if (journal === this.journal?.id) await (await this.journal.opened).release(ids);
      answer(link, n, {});
    } catch (error) {
      answer(link, n, { error: toFailure(error) });
    }
  }
}

type Answer = Outcome & { error?: Failure };

const leaving = ({ name }: CallFrame): LogosError =>
  new LogosError('Unavailable', `The provider of ${name} is leaving.`);

/** Passes progress on. While the link is congested it passes none, and afterwards only the latest. */
function relay(link: Link, n: number, entry: ReceivedCall): Watcher {
  let behind = false;
  const send = (progress: Progress): void => link.send({ type: 'progress', n, ...progress });
  return (progress) => {
    if (behind) return;
    if (link.unsentBytes < CONGESTED_BYTES) {
      send(progress);
      return;
    }
    behind = true;
    link.whenDrained(() => {
      behind = false;
      entry.call?.latest().forEach(send);
    });
  };
}

function cancel(open: ReceivedCall | undefined): void {
  if (!open) return;
  open.cancelled = true;
  open.call?.cancel();
}

function answer(link: Link, n: number, { error, value, anchor, recovered }: Answer): void {
  const frame: Frame = error ? { type: 'error', n, ...error } : { type: 'result', n, value, anchor, recovered };
  try {
    link.send(frame);
  } catch (unsendable) {
    link.send({ type: 'error', n, ...toFailure(unsendable) });
  }
}
