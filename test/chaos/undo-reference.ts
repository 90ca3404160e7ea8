/**
 * What undo should do, worked out with no diff at all. A file is a row of slots between lines that no one touches, and
 * each slot, like the file's name and its existence, is a stack of the values that writers have given it.
 */
import { isDeepStrictEqual } from 'node:util';

export interface Writer {
  /** "person", or the id of a session. */
  who: string;
  kind?: 'tool' | 'command';
  seq?: number;
  time?: number;
}

type Layer = { by: Writer; value: unknown };
export type Selects = (writer: Writer) => boolean;

export class Cell {
  layers: Layer[];
  hasBeenEmpty: boolean;
  /** As they were when a session last wrote the file. Of what the person does between two such writes, only the sum can be known. */
  seen: Layer[];

  constructor(value: unknown) {
    this.layers = [{ by: { who: 'person' }, value }];
    this.seen = this.layers;
    this.hasBeenEmpty = isDeepStrictEqual(value, []);
  }

  get value() {
    return this.layers.at(-1).value;
  }

  set(by: Writer, value: unknown) {
    this.hasBeenEmpty ||= isDeepStrictEqual(value, []);
    const layers = by.who === 'person' ? this.seen : this.layers;
    const earlier = layers.findLastIndex((layer) => isDeepStrictEqual(layer.value, value));
    const isRevert = by.who === 'person' && earlier !== -1;
    this.layers = isRevert ? layers.slice(0, earlier + 1) : [...layers, { by, value }];
  }

  /** The layers that an undo is about: the one that it goes back to, and all that still stand on it. */
  private pending(selects: Selects) {
    let view: Layer[] = [];
    for (const layer of this.layers) {
      const earlier = view.findIndex(({ value }) => isDeepStrictEqual(value, layer.value));
      if (earlier === 0 || (view.length <= 1 && !selects(layer.by))) view = [layer];
      else view = earlier > 0 && !selects(layer.by) ? view.slice(0, earlier + 1) : [...view, layer];
    }
    return view;
  }

  fate(selects: Selects) {
    const [, ...later] = this.pending(selects);
    return later.length === 0 ? 'done' : later.every(({ by }) => selects(by)) ? 'clean' : 'overlap';
  }

  undo(selects: Selects, overwrite: boolean) {
    const view = this.pending(selects);
    const last = overwrite ? view[0] : view.findLast(({ by }, index) => index === 0 || !selects(by));
    if (!isDeepStrictEqual(last.value, this.value)) this.layers = this.layers.slice(0, this.layers.indexOf(last) + 1);
  }
}

export class ReferenceFile {
  readonly name: Cell;
  readonly exists: Cell;
  readonly slots: Cell[];
  wasMovedByHand = false;

  constructor(
    readonly id: string,
    slots: string[][],
  ) {
    this.name = new Cell(id);
    this.exists = new Cell(true);
    this.slots = slots.map((lines) => new Cell(lines));
  }

  get cells() {
    return [this.name, this.exists, ...this.slots];
  }

  see() {
    for (const cell of this.cells) cell.seen = cell.layers;
  }

  /** Braces and blank lines repeat, as they do in code. */
  get text() {
    const fixed = (index: number) =>
      `${this.id} has a line here that no one ever touches, and it is number ${index} of ${this.id}`.repeat(2);
    return this.slots.flatMap((slot, index) => [`${fixed(index)} {`, ...slot.value, '}', '']).join('\n');
  }
}
