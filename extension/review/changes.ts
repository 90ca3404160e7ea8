/** Which files a session has changed, and what each was before. Pure. */
import type { Anchor } from '../../router/protocol/anchor';
import { FILES_STORE, FileState } from '../../tools/lib/contracts/files';
import type { Entry, EntryOf } from '../../tools/lib/transcript/entries';
import { callTitle } from '../../tools/lib/transcript/wording';

/** The state of each file before it was first changed, by key. */
export type Befores = Map<string, FileState>;

/** What changed while a command ran, which may have been someone else's doing. */
interface Observed {
  /** That of the command's result. */
  seq: number;
  command: string;
  files: Befores;
  /** Files of which no copy was kept. */
  unrecorded: string[];
}

/** Takes the entries of a transcript in order. */
export class SessionChanges {
  readonly edited: Befores = new Map();
  readonly commands: Observed[] = [];
  /** The model's latest calls. An undo is no change of the session's own, and is not among them. */
  private calls = new Map<string, string>();
  private inherited = 0;

  add(entry: Entry): void {
    if (entry.type === 'session') this.inherited = entry.forkedFrom?.seq ?? 0;
    if (entry.seq <= this.inherited) return;
    if (entry.type === 'result') this.addResult(entry);
    if (entry.type !== 'reply') return;
    const calls = entry.parts.filter((part) => part.type === 'call');
    this.calls = new Map(calls.map((call) => [call.id, callTitle(call)]));
  }

  private addResult({ seq, call, anchor, observed, details }: EntryOf<'result'>): void {
    const command = this.calls.get(call);
    if (command === undefined) return;
    for (const [key, before] of beforesIn(anchor)) if (!this.edited.has(key)) this.edited.set(key, before);
    const files = beforesIn(observed);
    const unrecorded = details?.unrecorded ?? [];
    if (files.size + unrecorded.length > 0) this.commands.push({ seq, command, files, unrecorded });
  }
}

function beforesIn(anchor: Anchor | undefined): Befores {
  const changes = anchor?.store === FILES_STORE ? anchor.changes : [];
  return new Map(changes.map(({ key, before }) => [key, FileState.parse(before)]));
}
