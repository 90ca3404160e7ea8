/** Masks all that comes back from a call: its live output, its result and its failure. A value has the same mask in each. */
import { setImmediate as tick } from 'node:timers/promises';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { WAITING_CHANNEL } from '../../../router/peer/call';
import type { Progress } from '../../../router/protocol/frames';
import type { ToolOutput } from '../transcript/output';
import type { Workspace } from '../workspace/workspace';
import { SECRET_NAME } from './assignments';
import { PRIVATE_KEY_START } from './detect';
import { maskOf, maskSecrets, replaceSpans, secretsIn } from './mask';

/** Room for the longest private key. Nothing is held back, or looked at again, beyond this. */
const MAX_CONTEXT = 16 * 1024;
/** A longer text is masked in slices, between which the process answers its pings. */
const SLICE = 1024 * 1024;

class MaskedChannel {
  /** The end of the raw text: what was passed on but tells how to read the rest, and then what is held back. */
  private buffer = '';
  private passed = 0;
  /** The offsets at which the raw and the masked text go on. */
  private next = { raw: 0, masked: 0 };

  constructor(private readonly workspace: Workspace) {}

  push(progress: Progress): Progress {
    // After a gap, the first line may be the rest of a secret whose start was skipped.
    const partial = progress.offset > this.next.raw ? progress.text.search(/[\r\n]/) + 1 : 0;
    const [offset, text] = [progress.offset + partial, progress.text.slice(partial)];
    if (offset !== this.next.raw) {
      // The provider has skipped some text, or has started again.
      const masked = offset > this.next.raw ? this.next.masked + offset - this.next.raw : offset;
      this.next = { raw: offset, masked };
      [this.buffer, this.passed] = ['', 0];
    }
    const { passed } = this;
    const buffer = this.buffer + text;
    const lineStart = Math.max(buffer.lastIndexOf('\n'), buffer.lastIndexOf('\r')) + 1;
    const keyStart = openKeyIn(buffer);
    const line = buffer.slice(lineStart);
    const waits = line.length <= MAX_CONTEXT && (keyStart < lineStart || mayEndInSecret(line));
    const end = waits ? Math.max(lineStart, passed) : buffer.length;
    const spans = secretsIn(buffer)
      .filter((span) => Math.max(span.start, passed) < Math.min(span.end, end))
      .map((span) => ({ start: Math.max(0, span.start - passed), end: Math.min(end, span.end) - passed }));
    const masked = replaceSpans(buffer.slice(passed, end), spans, (value) => maskOf(this.workspace, value));

    const keepFrom = Math.max(Math.min(lineStart, keyStart), buffer.length - MAX_CONTEXT);
    [this.buffer, this.passed] = [buffer.slice(keepFrom), end - keepFrom];
    const result = { ...progress, offset: this.next.masked, text: masked };
    this.next = { raw: offset + text.length, masked: this.next.masked + masked.length };
    return result;
  }
}

/** Such a line waits for its end. Any other, such as a row of dots, is shown as it grows. */
function mayEndInSecret(line: string): boolean {
  const word = line.slice(line.lastIndexOf(' ') + 1);
  const isPlainWord = word.length < 8 || /^\W*(?:[A-Z]?[a-z]+\W*|\d+\W*)?$/.test(word);
  return !isPlainWord || SECRET_NAME.test(line) || /Bearer|Basic|:\/\//i.test(line);
}

/** Where a private key begins that has not ended yet, or else the end of the text. */
function openKeyIn(text: string): number {
  const start = [...text.matchAll(PRIVATE_KEY_START)].at(-1)?.index;
  return start === undefined || text.includes('-----END ', start) ? text.length : start;
}

/** Wraps a listener for progress. What is still held back when the call ends comes with its result. */
export function maskingProgress(
  workspace: Workspace,
  listener: (progress: Progress) => void,
): (progress: Progress) => void {
  const channels = new Map<string, MaskedChannel>();
  return (progress) => {
    if (progress.channel === WAITING_CHANNEL) return listener(progress);
    const channel = channels.get(progress.channel) ?? new MaskedChannel(workspace);
    channels.set(progress.channel, channel);
    const masked = channel.push(progress);
    if (masked.text || !progress.text) listener(masked);
  };
}

async function maskInSlices(workspace: Workspace, text: string): Promise<string> {
  if (text.length <= SLICE) return maskSecrets(workspace, text);
  const channel = new MaskedChannel(workspace);
  const lines = `${text}\n`;
  let masked = '';
  for (let offset = 0; offset < lines.length; offset += SLICE) {
    masked += channel.push({ channel: 'output', offset, text: lines.slice(offset, offset + SLICE) }).text;
    await tick();
  }
  return masked.slice(0, -1);
}

/** The record of what was read stays as it is: it is compared with the disk, and shown to no one. */
export async function maskOutput(workspace: Workspace, output: ToolOutput): Promise<ToolOutput> {
  const { text, details } = output;
  return {
    ...output,
    text: await maskInSlices(workspace, text),
    ...(details?.diff && { details: { ...details, diff: await maskInSlices(workspace, details.diff) } }),
  };
}

/** A call whose outcome is unknown fails with what it had printed. */
const WithOutput = z.looseObject({ output: z.string() });

export function maskFailure(workspace: Workspace, error: unknown): unknown {
  if (!(error instanceof LogosError)) return error;
  const { data } = WithOutput.safeParse(error.data);
  const masked = data ? { ...data, output: maskSecrets(workspace, data.output) } : error.data;
  return new LogosError(error.code, maskSecrets(workspace, error.message), masked);
}
