/** Sorts the text of a reply as it streams, so that the live view shows neither reasoning tags nor the markup of a call. */
import type { ModelPart } from '../../lib/transcript/messages';
import { CALL_START } from './call-syntax';
import { isQuoted } from './quoting';
import { REASONING_END, REASONING_START } from './reasoning';

type Channel = 'text' | 'reasoning';

/** The end of the text so far may be the first half of a tag. */
const PARTIAL_TAG = /[<[◁][^\s]{0,60}$/;
/** A model can loop on white space or on a tag. These limits keep the cost of each chunk from growing with the reply. */
const MAX_LEADING_CHARACTERS = 200;
const MAX_QUOTED_CALLS = 50;

export class LiveText {
  private state: 'start' | Channel | 'answer' | 'held' = 'start';
  private pending = '';
  private shown = '';
  private quotedCalls = 0;

  constructor(private readonly emit: (text: string, channel: Channel) => void) {}

  push(text: string): void {
    if (this.state === 'held') return;
    this.pending += text;
    if (this.state === 'start') this.readStart();
    if (this.state === 'reasoning') this.readReasoning();
    if (this.state === 'answer') {
      this.pending = this.pending.trimStart();
      if (this.pending) this.state = 'text';
    }
    if (this.state === 'text') this.readText();
  }

  /** Shows what was held back and turned out to be text after all. */
  end(parts: ModelPart[]): void {
    const whole = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
    if (whole.length > this.shown.length && whole.startsWith(this.shown))
      this.emit(whole.slice(this.shown.length), 'text');
  }

  private readStart(): void {
    const tag = REASONING_START.exec(this.pending)?.[0];
    if (tag) {
      this.pending = this.pending.slice(tag.length);
      this.state = 'reasoning';
    } else if (this.pending.length > MAX_LEADING_CHARACTERS || this.pending.replace(PARTIAL_TAG, '').trim()) {
      this.state = 'text';
    }
  }

  private readReasoning(): void {
    const [end] = this.pending.matchAll(REASONING_END);
    this.release(end?.index, 'reasoning');
    if (!end) return;
    this.pending = this.pending.slice(end[0].length);
    this.state = 'answer';
  }

  private readText(): void {
    const start = this.pending.search(CALL_START);
    const isCall =
      start >= 0 && (++this.quotedCalls > MAX_QUOTED_CALLS || !isQuoted(this.shown + this.pending.slice(0, start)));
    this.release(isCall ? start : undefined, 'text');
    if (isCall) this.state = 'held';
  }

  /** Emits the pending text up to `end`, or else up to a partial tag. */
  private release(end: number | undefined, channel: Channel): void {
    const text = this.pending.slice(0, end ?? PARTIAL_TAG.exec(this.pending)?.index);
    this.pending = this.pending.slice(text.length);
    if (channel === 'text') this.shown += text;
    if (text) this.emit(text, channel);
  }
}
