/** The files of one call as they will be. Every write tool works on a draft in memory, and nothing is written if it throws. */
import { LogosError } from '../../router/base/errors';
import { looksSecret } from '../lib/secrets/names';
import { clipDiff, diffBody, diffHead } from '../lib/text/lines';
import type { DiskFile } from './disk';
import type { Format } from './format';
import type { Match } from './match';
import { noSuchFile } from './names';
import { applyReplacements, decode, replaceContent, shownText } from './text';
import { type TextView, viewsAfterEdit } from './views';

const MAX_DIFF_CHARACTERS = 200_000;
const NOT_RUN = 'The cells were not run, so their outputs are from before.';

/** A file as it is on disk. */
export interface Target {
  key: string;
  file: DiskFile | undefined;
  format: Format;
}

/** What becomes of one file. */
export interface DraftFile {
  target: Target;
  /** Where its content, its permissions and its views come from. That is the target, unless the file has moved. */
  source: Target;
  /** Undefined removes it. */
  bytes: Buffer | undefined;
  /** It replaces whatever its source holds, all of which its author must have seen. */
  overwrites?: boolean;
  /** What the model knows of it afterwards, given what it knew before. */
  views(before: TextView[]): TextView[];
}

/** Puts back the secrets that the model saw masked, given the file's key and text. */
type Unmask = (key: string, fileText: string, text: string) => string;

export const textOnDisk = ({ file, format }: Target): string | undefined => file && shownText(file.bytes, format);
export const textInDraft = ({ bytes, target }: DraftFile): string | undefined =>
  bytes && shownText(bytes, target.format);

/** Each method returns what to tell the model. */
export class WriteDraft {
  private readonly entries = new Map<string, DraftFile>();

  constructor(
    private readonly root: string,
    private readonly targetAt: (path: string) => Target,
    private readonly unmask: Unmask,
  ) {}

  /** Removals come last, so that a crash in the middle of a move leaves both names, and never neither. */
  get files(): DraftFile[] {
    const all = [...this.entries.values()].filter(({ target, bytes }) => bytes ?? target.file);
    return all.sort((a, b) => Number(!a.bytes) - Number(!b.bytes));
  }

  get moved(): { key: string; from: string }[] {
    return this.files.flatMap(({ source, target }) =>
      source.key === target.key ? [] : { key: target.key, from: source.key },
    );
  }

  exists(path: string): boolean {
    return this.at(path).bytes !== undefined;
  }

  write(path: string, content: string): string {
    const entry = this.at(path);
    const { key, format } = entry.target;
    const old = entry.bytes;
    const file = (old && decode(old, format)) ?? decode(Buffer.alloc(0), format);
    const real = this.unmask(key, textOnDisk(entry.source) ?? '', content);
    const bytes = file ? replaceContent(key, file, real, format) : Buffer.from(real);
    const text = shownText(bytes, format);
    this.entries.set(key, {
      ...entry,
      bytes,
      overwrites: entry.overwrites ?? old !== undefined,
      views: () => [{ text }],
    });
    return old?.equals(bytes) ? `${key} has that content already.` : `${old ? 'Replaced' : 'Created'} ${key}.`;
  }

  /** `match` gets the file's key and text, and a function for the model's own texts that restores masked secrets. */
  edit(path: string, match: (key: string, text: string, unmask: (text: string) => string) => Match): string {
    const entry = this.at(path);
    const { key, format } = entry.target;
    const old = decode(this.bytesOf(entry), format);
    if (!old) throw new LogosError('Binary', `${key} holds NUL bytes, so it is not text, and cannot be edited.`);
    const { replacements, note } = match(key, old.text, (text) => this.unmask(key, old.text, text));
    const bytes = applyReplacements(key, old, replacements);
    const text = shownText(bytes, format);
    const views = (before: TextView[]): TextView[] => viewsAfterEdit(entry.views(before), old.text, text, replacements);
    this.entries.set(key, { ...entry, bytes, views });
    if (text === old.text) return `${key} is unchanged: it has that text already.`;
    const places = replacements.length > 1 ? ` in ${replacements.length} places` : '';
    return [`Edited ${key}${places}.`, note, old.json && text.includes('[output]') && NOT_RUN]
      .filter(Boolean)
      .join(' ');
  }

  move(from: string, to: string): string {
    const [moved, { target, bytes: taken }] = [this.at(from), this.at(to)];
    const { key } = moved.target;
    this.bytesOf(moved);
    if (key === target.key)
      throw new LogosError(
        'Exists',
        `Both paths name ${key}. To change only its case or accents, move it by way of another name.`,
      );
    if (taken) throw new LogosError('Exists', `${target.key} exists already. Delete it first, or choose another name.`);
    this.remove(from);
    this.entries.set(target.key, { ...moved, target });
    return `Moved ${key} to ${target.key}.`;
  }

  remove(path: string): string {
    const entry = this.at(path);
    const { target } = entry;
    this.bytesOf(entry);
    this.entries.set(target.key, { target, source: target, bytes: undefined, views: () => [] });
    return `Deleted ${target.key}.`;
  }

  /** For the person. It is kept in the transcript, so it shows nothing of a file of secrets. */
  diff(): string {
    const { files } = this;
    const movedAway = new Set(this.moved.map(({ from }) => from));
    const diffs = files.map((file) => {
      const { source, target, bytes } = file;
      if (!bytes && movedAway.has(target.key)) return '';
      const head = diffHead(source.file && source.key, bytes && target.key);
      const isHidden = source.file && [source.key, target.key].some(looksSecret);
      return isHidden ? head : head + diffBody(textOnDisk(source) ?? '', textInDraft(file) ?? '');
    });
    return clipDiff(diffs.join(''), MAX_DIFF_CHARACTERS);
  }

  private at(path: string): DraftFile {
    const target = this.targetAt(path);
    return (
      this.entries.get(target.key) ?? { target, source: target, bytes: target.file?.bytes, views: (views) => views }
    );
  }

  private bytesOf({ target, bytes }: DraftFile): Buffer {
    if (bytes) return bytes;
    throw noSuchFile(this.root, target.key);
  }
}
