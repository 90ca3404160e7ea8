/**
 * A workspace in memory, for thousands of histories a minute. The transcripts' fold, the account, the planner and the
 * reversible store are the real ones. A kill is a write that never returns, after which the intent is recovered.
 */
import { hashOf } from '../../router/journal/blobs';
import { reversible } from '../../router/peer/reversible';
import { remainingChanges } from '../../tools/lib/changes/account';
import { toLines } from '../../tools/lib/changes/content';
import { EditLog, editsOf } from '../../tools/lib/changes/edits';
import { narrow } from '../../tools/lib/changes/revert';
import { type OverlapChoice, select, type UndoScope } from '../../tools/lib/changes/scope';
import { draftUndo } from '../../tools/lib/changes/undo';
import { FileState } from '../../tools/lib/contracts/files';

/** Null removes a file. */
export type Writes = Record<string, string | Buffer | null>;

export class MemoryWorkspace {
  private readonly states = new Map<string, FileState>();
  private readonly blobs = new Map<string, Buffer>();
  private readonly touched = new Map<string, number>();
  private readonly logs = new Map<string, EditLog>();
  private clock = 0;
  /** Stands between the account and the planner, to break it on purpose. */
  sabotage = (files) => files;

  readonly disk = {
    exists: (key) => this.states.has(key),
    inTheWayOf: (key) =>
      [...this.states.keys()].filter((other) => `${other}/`.startsWith(`${key}/`) || key.startsWith(`${other}/`)),
    stateOf: async (key) => this.states.get(key) ?? null,
    linesOf: async (state) => toLines(state ? this.blobs.get(state.hash) : undefined),
    touchedSince: async (time) => [...this.states.keys()].filter((key) => this.touched.get(key) >= time),
  };

  constructor(files: Writes = {}) {
    this.byHand(files);
  }

  bytes(key: string) {
    return this.blobs.get(this.states.get(key)?.hash);
  }

  files() {
    return Object.fromEntries([...this.states.keys()].map((key) => [key, this.bytes(key).toString()]));
  }

  byHand(writes: Writes) {
    return Object.entries(writes).map(([key, content]) => {
      const before = this.states.get(key) ?? null;
      const after = content === null ? null : { hash: hashOf(content), executable: false };
      if (after) this.blobs.set(after.hash, Buffer.from(content));
      this.write(key, after);
      return { key, before, after };
    });
  }

  /** Returns the seq of the result. A session whose id has a hyphen is a child. */
  edit(session: string, writes: Writes, kind: 'tool' | 'command' = 'tool') {
    return this.begin(session, kind)(this.byHand(writes));
  }

  /** Records a dispatch, and returns the way to record its result. */
  begin(session: string, kind: 'tool' | 'command' = 'tool') {
    const call = `c${this.clock}`;
    this.record(session, { type: 'reply', parts: [{ type: 'call', id: call, name: kind, args: {} }] });
    this.record(session, {
      type: 'dispatch',
      call,
      id: `${session}/${call}`,
      effect: kind === 'tool' ? 'reversible' : 'outward',
    });
    return (changes) =>
      this.record(session, {
        type: 'result',
        call,
        [kind === 'tool' ? 'anchor' : 'observed']: { store: 'files', changes },
      });
  }

  /** The seq of an entry that marks this moment. */
  mark(session: string) {
    return this.record(session, { type: 'settings' });
  }

  async account(session: string, scope: UndoScope = {}) {
    const children = [...this.logs.values()].filter((log) => log.session.startsWith(`${session}-`));
    const { edits } = select({ parent: this.logOf(session), children }, scope);
    const files = await remainingChanges(editsOf([...this.logs.values()], 'files'), edits, this.disk);
    return { edits, files: this.sabotage(narrow(files, scope)), disk: this.disk };
  }

  /** Returns the seq of the result, if anything was undone. It is killed after `killAfter` writes. */
  async undo(session: string, scope: UndoScope = {}, choice: OverlapChoice = {}, killAfter = -1) {
    const { entry, contents } = await draftUndo({ ...(await this.account(session, scope)), session, scope }, choice);
    if (!entry) return undefined;
    for (const [hash, bytes] of contents) this.blobs.set(hash, bytes);
    const call = `c${this.clock}`;
    this.record(session, { ...entry, calls: [{ id: call }] });
    this.record(session, { type: 'dispatch', call, id: `${session}/${call}`, effect: 'reversible' });

    const { args } = entry.calls[0];
    let intent: unknown;
    const survived = await new Promise((resolve, reject) =>
      this.undoTool(killAfter, () => resolve(undefined))
        .run(args, {}, async (given) => {
          intent = structuredClone(given);
        })
        .then(resolve, reject),
    );
    const { anchor } = survived ?? (await this.undoTool(-1).recover(args, {}, intent));
    return this.record(session, { type: 'result', call, anchor });
  }

  /** That of a new files process. */
  private undoTool(killAfter: number, die = () => undefined) {
    let left = killAfter;
    const write = (key, state) => (left-- === 0 ? new Promise(die) : this.write(key, state));
    const store = { name: 'files', state: FileState, read: this.disk.stateOf, write };
    const tools = reversible({ name: 'edit', description: '', schema: {}, store }).companions();
    return tools.find(({ capability }) => capability.name === 'files.undo');
  }

  private write(key: string, state: FileState) {
    if (state) this.states.set(key, state);
    else this.states.delete(key);
    this.touched.set(key, ++this.clock);
  }

  private logOf(session: string) {
    if (!this.logs.has(session)) {
      this.logs.set(session, new EditLog(session));
      const [parent, child] = session.split('-');
      this.record(session, { type: 'session', parent: child && { session: parent } });
    }
    return this.logs.get(session);
  }

  private record(session: string, entry: object) {
    const log = this.logOf(session);
    log.add({ ...entry, seq: log.seq + 1, at: ++this.clock });
    return log.seq;
  }
}
