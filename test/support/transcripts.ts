/** Writes valid transcripts without a harness, for tests of what reads them. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { sessionPaths } from '../../tools/lib/sessions/folder';
import { type Draft, Entry, TRANSCRIPT_FORMAT } from '../../tools/lib/transcript/entries';
import { apply } from '../../tools/lib/transcript/fold';
import { violation } from '../../tools/lib/transcript/invariants';
import { projectionDigest } from '../../tools/lib/transcript/projection';
import { initialState } from '../../tools/lib/transcript/state';
import { rememberWorkspace, type Workspace } from '../../tools/lib/workspace/workspace';

const usage = { input: 0, output: 0, cached: 0 };

export class TranscriptBuilder {
  readonly state = initialState();
  readonly lines: string[] = [];

  constructor(
    readonly id = 'built',
    readonly model = 'test/scripted',
  ) {
    this.add({ type: 'session', format: TRANSCRIPT_FORMAT, id, workspace: '/project' });
    this.add({ type: 'settings', model, mode: 'default' });
  }

  get text() {
    return `${this.lines.join('\n')}\n`;
  }

  add(draft: Draft) {
    const entry = Entry.parse({ seq: this.state.seq + 1, at: 1_700_000_000_000 + this.state.seq, ...draft });
    const broken = violation(this.state, entry);
    if (broken) throw new Error(`${broken.invariant}: ${broken.problem}`);
    apply(this.state, entry);
    this.lines.push(JSON.stringify(entry));
    return entry.seq;
  }

  input(text: string) {
    return this.add({ type: 'input', command: `command ${this.state.seq}`, text });
  }

  request(summary?: { keepFrom: number; prompt: string }) {
    const { state, model } = this;
    return this.add({
      type: 'request',
      id: `${this.id}/r${state.seq + 1}`,
      journal: null,
      model,
      digest: projectionDigest(state),
      summary,
    });
  }

  /** Answers the open request, with a call to each named tool. */
  reply(text: string, ...calls: [name: string, args: object][]) {
    const made = calls.map(([name, args], index) => ({
      type: 'call',
      id: `c${this.state.lastCall + index + 1}`,
      name,
      args,
    }));
    return this.add({
      type: 'reply',
      request: this.state.request.seq,
      parts: [{ type: 'text', text }, ...made],
      finish: 'stop',
      usage,
    });
  }

  dispatch(call: string, effect: 'read' | 'outward' = 'read') {
    return this.add({
      type: 'dispatch',
      call,
      id: `${this.id}/${call}@${this.state.seq}`,
      provider: 'files',
      journal: null,
      effect,
    });
  }

  /** A request, a reply with one read, and its result. */
  round(result: string) {
    this.request();
    this.reply('Reading.', ['read_file', { path: `file${this.state.lastCall}.txt` }]);
    this.dispatch(`c${this.state.lastCall}`);
    return this.add({ type: 'result', call: `c${this.state.lastCall}`, text: result });
  }

  /** Summarises the whole context. */
  compact() {
    const request = this.request({ keepFrom: this.state.seq + 1, prompt: 'none' });
    return this.add({ type: 'compaction', request, summary: 'So far, many files were read.', usage });
  }

  finish() {
    this.request();
    this.reply('Done.');
    return this.add({ type: 'end', outcome: 'done' });
  }

  save(workspace: Workspace) {
    const { transcript } = sessionPaths(workspace, this.id);
    rememberWorkspace(workspace);
    mkdirSync(dirname(transcript), { recursive: true });
    writeFileSync(transcript, this.text);
    return transcript;
  }
}
