/**
 * Random histories of edits, moves, deletions and commands by two sessions, a child and a person, with hunk reverts, undos,
 * redos and kills. After each undo the files must be exactly as the reference says, and so must the overlaps.
 */
import assert from 'node:assert/strict';
import { differencesOf } from '../../tools/lib/changes/account';
import { MemoryWorkspace } from '../support/memory-workspace';
import { seeded } from '../support/random';
import type { Scenario } from './scenario';
import { ReferenceFile, type Selects, type Writer } from './undo-reference';

const CHILD = 'a-c1-1';
const STEPS = 30;

export class History {
  readonly told: string[] = [];
  readonly counts = { undos: 0, overlaps: 0, redos: 0, hunks: 0, kills: 0 };
  private readonly random;
  private readonly files: ReferenceFile[] = [];
  private readonly writers: Writer[] = [];
  private readonly marks: { session: string; seq: number; time: number }[] = [];
  private readonly redos = [];
  private serial = 0;

  constructor(
    seed: number,
    private readonly world,
  ) {
    this.random = seeded(seed);
  }

  async run(steps = STEPS) {
    for (let count = 0; count < 2; count++) await this.change({ who: 'person' }, () => this.create({ who: 'person' }));
    const writes = ['edit', 'edit', 'edit', 'edit', 'edit', 'edit', 'edit', 'move', 'remove', 'add', 'revertByHand'];
    for (let step = 0; step < steps; step++)
      await this[this.random.pick([...writes, 'mark', 'undo', 'undo', 'undoHunk', 'redo'])]();
    await this.undo();
  }

  private expected() {
    return Object.fromEntries(this.present().map((file) => [file.name.value, file.text]));
  }

  private present() {
    return this.files.filter(({ exists }) => exists.value);
  }

  private writer(): Writer {
    const who = this.random.pick(['a', 'a', CHILD, 'b', 'person', 'person']);
    return { who, kind: who !== 'person' && this.random.below(4) === 0 ? 'command' : 'tool', time: ++this.serial };
  }

  private lines(file: string, slot: number, count = this.random.below(3)) {
    return Array.from({ length: count }, () => `${file} ${slot} v${++this.serial}`);
  }

  private async change(by: Writer, alter: () => unknown) {
    const before = this.expected();
    alter();
    const after = this.expected();
    const keys = Object.keys({ ...after, ...before }).filter((key) => before[key] !== after[key]);
    if (keys.length === 0) return;
    const writes = Object.fromEntries(keys.map((key) => [key, after[key] ?? null]));
    this.told.push(`${by.who} ${by.kind}: ${JSON.stringify(writes).replace(/f\d+ has a line.*?{/g, '{')}`);
    if (by.who === 'person') return this.world.byHand(writes);
    by.seq = await this.world.edit(by.who, writes, by.kind);
    this.writers.push(by);
    for (const key of keys) this.fileOf({ key }).see();
  }

  private create(by: Writer) {
    const id = `f${this.files.length}`;
    const file = new ReferenceFile(
      id,
      [0, 1, 2].map((slot) => this.lines(id, slot)),
    );
    if (by.who !== 'person')
      file.exists.layers = [
        { by: { who: 'person' }, value: false },
        { by, value: true },
      ];
    this.files.push(file);
  }

  /**
   * A slot gets a value twice only through a revert or an undo, so it is emptied at most once. Nor is it emptied in a file
   * that a session made, where that would be no overlap.
   */
  private rewriteSlot(by: Writer, file: ReferenceFile, index = this.random.below(file.slots.length)) {
    const mayEmpty = file.exists.layers[0].value && !file.slots[index].hasBeenEmpty;
    file.slots[index].set(by, this.lines(file.id, index, mayEmpty ? undefined : 1 + this.random.below(2)));
  }

  private onFile(alter: (by: Writer, file: ReferenceFile) => unknown, by = this.writer()) {
    return this.present().length > 0 && this.change(by, () => alter(by, this.random.pick(this.present())));
  }

  edit() {
    return this.onFile((by, file) => {
      for (const index of new Set([this.random.below(3), this.random.below(3)])) this.rewriteSlot(by, file, index);
    });
  }

  move() {
    return this.onFile((by, file) => {
      file.wasMovedByHand ||= by.who === 'person';
      file.name.set(by, `${file.id}-${++this.serial}`);
      if (by.kind === 'command' && this.random.below(2)) this.rewriteSlot(by, file);
    });
  }

  remove() {
    return this.present().length > 1 && this.onFile((by, file) => file.exists.set(by, false));
  }

  add() {
    const by = this.writer();
    return this.change(by, () => this.create(by));
  }

  /** As with the arrow in the editor's diff, or with Ctrl+Z. */
  revertByHand() {
    return this.onFile(
      (by, file) => {
        const slot = this.random.pick(file.slots);
        if (slot.layers.length > 1 && slot.layers.length >= slot.seen.length) slot.set(by, slot.layers.at(-2).value);
      },
      { who: 'person' },
    );
  }

  async mark() {
    this.marks.push({ session: 'a', seq: await this.world.mark('a'), time: ++this.serial });
  }

  /** A whole session, what followed a mark, or one result. */
  private selection(): { session: string; scope: object; selects: Selects } {
    const observed = this.random.below(2) === 0;
    const belongs = (session: string) => (by: Writer) =>
      by.who.startsWith(session) && (observed || by.kind !== 'command');
    const [kind, mark, one] = [
      this.random.below(4),
      this.random.pick([undefined, ...this.marks]),
      this.random.pick([undefined, ...this.writers]),
    ];
    if (kind === 0 && one) return { session: one.who, scope: { only: one.seq }, selects: (by) => by === one };
    if (kind === 1 && mark) {
      return {
        session: 'a',
        scope: { after: mark.seq, observed },
        selects: (by) => belongs('a')(by) && by.time > mark.time,
      };
    }
    const session = this.random.pick(['a', 'a', 'b']);
    return { session, scope: { observed }, selects: belongs(session) };
  }

  /** The file that a change is about is known by its name, or by the last that it had. */
  private fileOf = ({ key }) => this.files.find(({ id }) => id === key.split('-')[0]);

  private slotOf = (file: ReferenceFile, { before, now }) => file.slots[Number([...before, ...now][0]?.split(' ')[1])];

  async undo() {
    const { session, scope, selects } = this.selection();
    const { files } = await this.world.account(session, scope);
    const overwrite: string[] = [];
    this.told.push(`preview ${session} ${JSON.stringify(scope)}`);
    const snapshot = this.snapshot();
    for (const file of this.files) {
      const change = files.find((one) => this.fileOf(one) === file);
      const reported = change ? differencesOf(change).filter(({ overlap }) => overlap) : [];
      this.counts.overlaps += reported.length;
      overwrite.push(...this.undoFile(file, selects, change, reported).map(({ id }) => id));
    }
    this.counts.undos++;
    await this.carryOut(session, scope, overwrite, snapshot);
  }

  /** Checks the overlaps that were reported in a file, brings the reference along, and returns those to overwrite. */
  private undoFile(file: ReferenceFile, selects: Selects, change, reported) {
    const { name, exists, slots } = file;
    const overlapping = [name, ...slots].filter((cell) => cell.fate(selects) === 'overlap');
    const check = (isTrue: boolean, what: string) =>
      isTrue ||
      assert.fail(`${what} in ${file.id}: ${JSON.stringify(reported.map(({ before, now }) => ({ before, now })))}`);
    if (!exists.value && exists.fate(selects) !== 'clean') {
      // Someone else has deleted it, so it stays deleted.
      const isTouched = file.cells.some((cell) => [...cell.layers, ...cell.seen].some(({ by }) => selects(by)));
      check(reported.length === 0 || isTouched, 'A false overlap');
      return [];
    }
    if (exists.value && exists.fate(selects) === 'clean') {
      const isShared = slots.some(({ layers }) => layers.slice(1).some(({ by }) => !selects(by)));
      check(reported.length === 0 || isShared || file.wasMovedByHand, 'A false overlap');
      check(reported.length > 0 || !isShared, 'A missed overlap');
      exists.undo(selects, true);
      return reported;
    }
    // A file that the session deleted comes back as one hunk.
    const cellsOf = (one) => (one === change.move ? [name] : exists.value ? [this.slotOf(file, one)] : slots);
    for (const one of reported)
      check(
        cellsOf(one).some((cell) => overlapping.includes(cell)),
        'A false overlap',
      );
    for (const cell of overlapping) check(reported.flatMap(cellsOf).includes(cell), 'A missed overlap');
    const chosen = reported.filter(() => this.random.below(2));
    const overwritten = chosen.flatMap(cellsOf);
    for (const cell of file.cells) cell.undo(selects, overwritten.includes(cell));
    return chosen;
  }

  async undoHunk() {
    const { session, scope, selects } = this.selection();
    const { files } = await this.world.account(session, scope);
    const hunks = files
      .filter(({ status }) => status === 'modified')
      .flatMap((change) => change.hunks.map((hunk) => ({ change, hunk })));
    if (hunks.length === 0) return;
    const { change, hunk } = this.random.pick(hunks);
    const snapshot = this.snapshot();
    this.slotOf(this.fileOf(change), hunk).undo(selects, true);
    this.counts.hunks++;
    await this.carryOut(session, { ...scope, hunks: [hunk.id] }, [hunk.id], snapshot);
  }

  /** Each undo once, and only while nothing that the undo changed has changed again. Anything else may have. */
  async redo() {
    const standing = this.redos.filter(({ changed }) => changed.every(({ cell, after }) => cell.layers === after));
    if (standing.length === 0) return;
    const [{ session, seq, changed }] = this.redos.splice(this.redos.indexOf(this.random.pick(standing)), 1);
    const snapshot = this.snapshot();
    for (const { cell, before } of changed) cell.layers = before;
    this.counts.redos++;
    await this.carryOut(session, { only: seq }, undefined, snapshot);
  }

  private snapshot() {
    return this.files.flatMap((file) => file.cells.map((cell) => ({ file, cell, before: cell.layers })));
  }

  private async carryOut(session: string, scope: object, overwrite: string[] | undefined, snapshot) {
    const killAfter = this.random.below(3) === 0 ? 0 : this.random.below(4) === 0 ? 1 : -1;
    this.told.push(`undo ${session} ${JSON.stringify({ ...scope, overwrite })}`);
    const seq = await this.world.undo(session, scope, { onOverlap: overwrite ? 'skip' : 'stop', overwrite }, killAfter);
    this.told.push(`  is entry ${seq}`);
    assert.deepEqual(await this.world.files(), this.expected());
    if (!seq) return;
    // To go back past an undo would redo it, which the reference leaves to `redo`.
    if (session.startsWith('a')) this.marks.length = 0;
    if (killAfter === 0) this.counts.kills++;
    // If a file comes or goes, all of it is part of the change.
    const isChanged = ({ cell, before }) => cell.layers !== before;
    const wholeFiles = snapshot.filter((one) => one.cell === one.file.exists && isChanged(one)).map(({ file }) => file);
    const touchedFiles = snapshot.filter(isChanged).map(({ file }) => file);
    for (const file of touchedFiles) file.see();
    const changed = snapshot
      .filter(
        (one) =>
          isChanged(one) ||
          wholeFiles.includes(one.file) ||
          (one.cell === one.file.exists && touchedFiles.includes(one.file)),
      )
      .map((one) => ({ ...one, after: one.cell.layers }));
    this.redos.push({ session, seq, changed });
  }
}

/** Runs histories in memory, and returns those that went wrong, each with its story. */
export async function runHistories(firstSeed: number, count: number, sabotage?) {
  const failures: string[] = [];
  const totals = { undos: 0, overlaps: 0, redos: 0, hunks: 0, kills: 0 };
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const world = new MemoryWorkspace();
    if (sabotage) world.sabotage = sabotage;
    const history = new History(seed, world);
    await history.run().catch((error) => failures.push(`Seed ${seed}:\n${history.told.join('\n')}\n${error.message}`));
    for (const [name, number] of Object.entries(history.counts)) totals[name] += number;
  }
  return { failures, totals };
}

export const undoHistories: Scenario = async ({ seed, size }) => {
  const count = size(10_000);
  const { failures, totals } = await runHistories(seed * 1_000_000, count);
  if (failures[0]) console.error(failures[0]);
  const { undos, hunks, redos, kills, overlaps } = totals;
  const ours = `${failures.length} wrong, in ${undos} undos, ${hunks} hunk reverts and ${redos} redos, with ${kills} kills and ${overlaps} overlaps`;
  return [{ what: `Undo against a reference, in ${count} histories`, ours, ok: failures.length === 0 }];
};

const everyHunk = (alter) => (files) => files.map((file) => ({ ...file, hunks: file.hunks.map(alter) }));

/** Each is a mistake that a planner could make. */
export const SABOTAGE = {
  'overwrites without asking': everyHunk((hunk) => ({ ...hunk, overlap: undefined })),
  'takes a whole file for overlapping if one hunk does': (files) =>
    files.map((file) => {
      const overlap = file.hunks.find((hunk) => hunk.overlap)?.overlap;
      return {
        ...file,
        hunks: file.hunks.map((hunk) => ({
          ...hunk,
          overlap: overlap && { ...overlap, kept: hunk.overlap?.kept ?? hunk.now },
        })),
      };
    }),
  'forgets moves': (files) => files.map((file) => ({ ...file, move: undefined })),
  "leaves out the child's edits": (files) =>
    files.filter(({ edits }) => edits.some(({ session }) => session !== CHILD)),
};

export const brokenPlanner: Scenario = async ({ seed, size }) => {
  const count = size(200);
  const findings = [];
  for (const [mistake, sabotage] of Object.entries(SABOTAGE)) {
    const { failures } = await runHistories(seed * 1_000_000, count, sabotage);
    findings.push({
      what: `A planner that ${mistake}`,
      ours: `caught in ${failures.length} of ${count} histories`,
      ok: failures.length > 0,
    });
  }
  return findings;
};
