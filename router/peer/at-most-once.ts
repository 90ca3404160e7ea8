/** Runs each journalled call once. The same id again attaches to the running call, or gets the stored outcome. */
import { hasCode, LogosError, toFailure } from '../base/errors';
import type { CallFrame, Outcome } from '../protocol/frames';
import type { Caller } from '../protocol/node';
import { RunningCall } from './call';
import type { CallJournal, IntentRecord, OutcomeRecord } from './call-journal';
import { markStarted, wasStarted } from './started';
import { outcomeUnknown, type Tool } from './tool';

interface AttachedCall {
  call?: RunningCall;
  settled: Promise<OutcomeRecord>;
  /** This is not the first time that the call was sent. */
  recovered: boolean;
}

type JournalledRequest = Pick<CallFrame, 'args' | 'session' | 'context' | 'cancelled'> & { id: string };

export class AtMostOnce {
  private readonly running = new Map<string, AttachedCall>();
  private readonly releaseWhenSettled = new Set<string>();

  constructor(
    private readonly stateDir: string,
    private readonly journal: CallJournal,
    private readonly tools: (name: string) => Tool | undefined,
  ) {}

  knows(id: string): boolean {
    return this.running.has(id) || this.journal.get(id) !== undefined;
  }

  /** Finishes the anchors that a crash left open. They come first, so that no later call can land in between. */
  async finishAnchors(self: Caller): Promise<void> {
    for (const intent of this.journal.unsettled()) {
      const tool = this.tools(intent.name);
      if (tool && intent.anchor) await this.attach(tool, intent, self).settled;
    }
  }

  attach(tool: Tool, request: JournalledRequest, caller: Caller): AttachedCall {
    const { id } = request;
    const running = this.running.get(id);
    if (running) return { ...running, recovered: true };
    const known = this.journal.get(id);
    if (known?.type === 'outcome') return { settled: Promise.resolve(known), recovered: true };

    const call = new RunningCall(request, caller);
    if (request.cancelled) call.cancel();
    const attachment = { call, settled: this.settle(tool, request, call, known), recovered: known !== undefined };
    this.running.set(id, attachment);
    return attachment;
  }

  release(ids: string[]): Promise<void> {
    const settled: string[] = [];
    for (const id of ids) {
      const known = this.journal.get(id);
      if (this.running.has(id)) this.releaseWhenSettled.add(id);
      else if (known) {
        settled.push(id);
        this.tools(known.name)?.released?.(id);
      }
    }
    return settled.length > 0 ? this.journal.release(settled) : Promise.resolve();
  }

  close(): void {
    this.journal.close();
  }

  private async settle(
    tool: Tool,
    request: JournalledRequest,
    call: RunningCall,
    intent?: IntentRecord,
  ): Promise<OutcomeRecord> {
    const { id } = request;
    const { name, effect } = tool.capability;
    let settled: OutcomeRecord;
    let synced: Promise<void> | undefined;
    try {
      const { value, anchor } = await this.perform(tool, request, call, intent);
      settled = { type: 'outcome', id, name, value, anchor };
      synced = this.journal.record(settled);
    } catch (error) {
      settled = { type: 'outcome', id, name, error: toFailure(error) };
      // A read that failed, like a call that was rejected before it began, is run again if its id comes again.
      const notStarted = hasCode(error, 'NotHeld') && !this.journal.get(id);
      if (effect !== 'read' && !notStarted) synced = this.journal.record(settled);
    }
    // The record of a read serves only a caller that has lost the answer, so it is synced while the answer travels.
    if (effect !== 'read') await synced;
    this.running.delete(id);
    if (this.releaseWhenSettled.delete(id)) void this.release([id]);
    return settled;
  }

  private async perform(
    tool: Tool,
    { id, args }: JournalledRequest,
    call: RunningCall,
    intent?: IntentRecord,
  ): Promise<Outcome> {
    const { name, effect } = tool.capability;
    if (intent) {
      if (!tool.recover) throw outcomeUnknown(name, 'its provider died during the call');
      const recovered = await tool.recover(args, call, intent);
      if (recovered) return recovered;
    } else if (effect !== 'read' && this.journal.wasReleased(id)) {
      throw outcomeUnknown(name, 'it has run, but its result was collected and is no longer kept');
    } else if (effect !== 'read' && wasStarted(this.stateDir, call.session, id)) {
      throw outcomeUnknown(
        name,
        'it was started, but its journal has no record of it, as after a restore from a backup',
      );
    }
    if (call.cancelled) throw new LogosError('Cancelled', `${name} was cancelled before it began.`);
    return tool.run(args, call, async ({ anchor, value }) => {
      await this.journal.record({ type: 'intent', id, name, session: call.session, anchor, value });
      markStarted(this.stateDir, call.session, id);
    });
  }
}
