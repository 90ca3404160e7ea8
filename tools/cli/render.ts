/** Prints the entries of a session for a person to read. */
import type { Entry, EntryOf } from '../lib/transcript/entries';
import type { SessionState } from '../lib/transcript/state';
import { describeCall, replyText } from '../lib/transcript/wording';
import { type Style, stripColours, write } from './terminal';

const RESULT_LINES = 12;
const TAIL = 200;

interface RenderOptions {
  /** Print text as it streams. */
  live?: boolean;
  /** Print each entry's seq, and results in full. */
  full?: boolean;
}

export class Renderer {
  private readonly calls = new Map<string, string>();
  /** The call of each dispatch under way, by the dispatch's seq. */
  private readonly dispatches = new Map<number, string>();
  /** How much has been streamed of the reply and of each call, and the end of that text. */
  private readonly streamed = new Map<string, { length: number; tail: string }>();
  /** The call that was named last, until its result is printed. */
  private heading: string | undefined;
  private midLine = false;
  private seq = 0;

  constructor(private readonly options: RenderOptions) {}

  /** Learns the calls that are already open, when following starts in the middle of a turn. */
  resume({ calls }: SessionState): void {
    for (const call of calls) {
      this.calls.set(call.id, describeCall(call));
      if (call.dispatch) this.dispatches.set(call.dispatch.seq, call.id);
    }
  }

  line(text: string, style?: Style): void {
    write(`${this.midLine ? '\n' : ''}${this.options.full ? `[${this.seq}] ` : ''}${text}\n`, style);
    this.midLine = false;
  }

  entry(entry: Entry): void {
    this.seq = entry.seq;
    switch (entry.type) {
      case 'input':
        this.line(`> ${entry.text}${entry.attachments?.map(({ label }) => ` [${label}]`).join('') ?? ''}`, 'bold');
        break;
      case 'delta':
        if (this.options.live) this.delta(entry);
        break;
      case 'reply':
        this.reply(entry);
        break;
      case 'undo':
        for (const { id } of entry.calls) this.calls.set(id, 'undo');
        break;
      case 'external':
        this.calls.set(entry.call.id, describeCall(entry.call));
        break;
      case 'dispatch':
        this.dispatches.set(entry.seq, entry.call);
        // Of calls that run in parallel, the others get their heading with their first output.
        if (this.options.live && !this.heading) this.announce(entry.call);
        break;
      case 'result':
        this.result(entry);
        break;
      case 'failure':
        this.streamed.delete('reply');
        if (entry.kind !== 'stopped' && entry.retryAt !== undefined) this.line(`! ${entry.message}`, 'yellow');
        break;
      default: {
        if (entry.type === 'ask' && entry.kind === 'unknown' && entry.call) this.announce(entry.call);
        const note = describeEntry(entry, this.options.full ?? false);
        if (note) this.line(note, entry.type === 'ask' || entry.type === 'takeover' ? 'yellow' : 'dim');
      }
    }
  }

  /** A new process streams a call again from its start, so only what is new is printed. */
  private delta({ of, channel, offset, text }: EntryOf<'delta'>): void {
    if (channel === 'reasoning') return;
    const key = this.dispatches.get(of) ?? (channel === 'text' ? 'reply' : undefined);
    if (!key) return;
    this.announce(key);
    const shown = this.streamed.get(key) ?? { length: 0, tail: '' };
    // After a gap in the streamed text, print no more of it: the rest comes in order with the finished reply.
    if (key === 'reply' && shown.length > 0 && offset > shown.length) return;
    if (offset > shown.length) this.line(`… ${offset - shown.length} characters left out`, 'dim');
    const fresh = text.slice(Math.max(0, shown.length - offset));
    this.streamed.set(key, {
      length: Math.max(shown.length, offset + text.length),
      tail: (shown.tail + fresh).slice(-TAIL),
    });
    if (!fresh) return;
    write(key === 'reply' ? fresh : stripColours(fresh), key === 'reply' ? undefined : 'dim');
    this.midLine = !fresh.endsWith('\n');
  }

  /** What follows the streamed part in the finished text, or undefined if none of it was streamed. */
  private remainder(key: string, text: string): string | undefined {
    const { length, tail } = this.streamed.get(key) ?? {};
    if (!length || !tail) return undefined;
    const start = text.startsWith(tail, length - tail.length) ? length - tail.length : text.lastIndexOf(tail);
    return start === -1 ? undefined : text.slice(start + tail.length);
  }

  private reply({ parts, finish }: EntryOf<'reply'>): void {
    const text = replyText(parts);
    const rest = this.remainder('reply', text);
    this.streamed.clear();
    this.dispatches.clear();
    this.calls.clear();
    if (rest !== undefined) {
      write(`${rest}\n`);
      this.midLine = false;
    } else if (text) this.line(text);
    if (finish !== 'stop') this.line(`! The reply was cut short (${finish}).`, 'yellow');
    for (const part of parts) if (part.type === 'call') this.calls.set(part.id, describeCall(part));
  }

  private announce(call: string): void {
    const described = this.calls.get(call);
    if (!described || this.heading === call) return;
    this.line(`● ${described}`, 'cyan');
    this.heading = call;
  }

  private result({ call, text, isError, recovered, details }: EntryOf<'result'>): void {
    this.announce(call);
    this.heading = undefined;
    const rest = this.remainder(call, text) ?? (isError ? text : (details?.diff ?? text));
    const lines = stripColours(rest).replace(/^\n+/, '').trimEnd().split('\n');
    const hidden = this.options.full ? 0 : Math.max(0, lines.length - RESULT_LINES);
    const shown =
      hidden > 0
        ? [...lines.slice(0, RESULT_LINES / 2), `… ${hidden} more lines`, ...lines.slice(-RESULT_LINES / 2)]
        : lines;
    if (rest.trim()) this.line(shown.join('\n'), isError ? 'red' : 'dim');
    if (recovered) this.line('↺ Collected from the earlier process, not run again.', 'green');
  }
}

function describeEntry(entry: Entry, full: boolean): string | undefined {
  switch (entry.type) {
    case 'session':
      return entry.forkedFrom && `Forked from ${entry.forkedFrom.session} at entry ${entry.forkedFrom.seq}.`;
    case 'settings':
      return entry.model && `Model: ${entry.model}`;
    case 'prompt':
      return entry.sources.length > 0 ? `Instructions: ${entry.sources.join(', ')}` : undefined;
    case 'withdraw':
      return 'A queued message was taken back.';
    case 'takeover':
      return `↺ A new process (pid ${entry.pid}) took over.`;
    case 'ask':
      return `? ${entry.reason}${entry.detail ? `\n${stripColours(entry.detail)}` : ''}`;
    case 'answer':
      return `${entry.yes ? 'Yes' : 'No'}${entry.text ? `: ${entry.text}` : '.'}`;
    case 'notice':
      return full ? entry.text : `Told the model: ${entry.source ?? entry.text.split('\n', 1)[0]}`;
    case 'prune':
      return `Left ${entry.messages.length} earlier ${entry.what === 'text' ? 'results' : 'images'} out of the context.`;
    case 'compaction':
      return 'Summarised the earlier conversation to make room.';
    case 'end':
      return full ? `The turn is ${entry.outcome}. ${entry.error ?? ''}`.trim() : undefined;
    // The renderer prints these itself, or they say nothing to a person.
    case 'input':
    case 'delta':
    case 'reply':
    case 'undo':
    case 'external':
    case 'dispatch':
    case 'result':
    case 'failure':
    case 'request':
    case 'stop':
    case 'resume':
      return undefined;
  }
}
