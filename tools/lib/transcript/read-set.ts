/** A session's read set: what it has been shown of each file. The transcript serves as the log of those deliveries. */
import * as z from 'zod';

/** Text that a model was shown: a whole file, or a part that began at `line`. It stands in `text` or in a blob. */
export const View = z.object({
  line: z.int().optional(),
  text: z.string().optional(),
  blob: z.string().optional(),
  /** The stamp of the file when it was read. While the stamp stays the same, the file need not be compared. */
  stamp: z.string().optional(),
  /** The entries that showed it, and its changes since. A new view has none yet. */
  shown: z.array(z.int()).optional(),
});
export type View = z.infer<typeof View>;

export const FileRead = z.object({ path: z.string(), views: z.array(View) });
export type FileRead = z.infer<typeof FileRead>;

/** A read adds its views. After the session's own `edit`, or a notice of someone else's `change`, they replace the earlier ones. */
export const Delivery = FileRead.extend({
  after: z.enum(['edit', 'change']).optional(),
  /** What the later calls of the same reply may rely on after an edit, if that is less than `views`. */
  known: z.array(View).optional(),
});
export type Delivery = z.infer<typeof Delivery>;

const Files = z.record(z.string(), FileRead.extend({ changes: z.int() }));

export const Reads = z.object({
  /** What the model had seen when it produced its latest reply, with its own edits since. */
  seen: Files,
  /** The files with deliveries since, as the next request will show them. */
  next: Files,
});
export type Reads = z.infer<typeof Reads>;

export const noReads = (): Reads => ({ seen: {}, next: {} });

/** The slash keeps a file named "constructor" apart from what every object has. */
const keyFor = (path: string): string => `/${path}`;

export const contentKey = ({ line, text, blob }: View): string => `${line ? 'part' : 'whole'} ${blob ?? `:${text}`}`;

export const wasReadAt = (views: View[], stamp: string): boolean => views.every((view) => view.stamp === stamp);

/** Text as a model is shown it: with no BOM, and with "\n" line ends. */
export function plainText(raw: string): string {
  // After `replaceAll`, V8 keeps each line of the result apart, which takes six times the memory.
  return raw
    .replace(/^\uFEFF/, '')
    .split(raw.includes('\n') ? '\r\n' : '\r')
    .join('\n');
}

/** The read set as the next request will show it. */
export function latestReads({ seen, next }: Reads): FileRead[] {
  const unchanged = Object.values(seen).filter(({ path }) => !next[keyFor(path)]);
  return [...unchanged, ...Object.values(next).filter(({ views }) => views.length > 0)];
}

/** How often the session has been told that someone else changed a file, since it last changed it itself. */
export const timesChanged = ({ seen }: Reads, path: string): number => seen[keyFor(path)]?.changes ?? 0;

/** Notes the deliveries of the entry `seq`, and returns the paths of which they told the model something new. */
export function noteDeliveries(reads: Reads, seq: number, delivered: Delivery[]): string[] {
  const updated: string[] = [];
  for (const { path, views, after, known } of delivered) {
    const stamp = ({ shown = [], ...view }: View): View => ({
      ...view,
      shown: after === 'edit' && shown.length > 0 ? shown : [...shown, seq],
    });
    const earlier = reads.next[keyFor(path)] ?? reads.seen[keyFor(path)] ?? { views: [], changes: 0 };
    const file = { path, views: views.map(stamp), changes: earlier.changes };
    if (after === 'edit') {
      file.changes = 0;
      setSeen(reads, known ? { ...file, views: known.map(stamp) } : file);
    } else if (after === 'change') {
      file.changes++;
      updated.push(path);
    } else {
      const [had, has] = [new Set(earlier.views.map(contentKey)), new Set(views.map(contentKey))];
      if ([...has].some((key) => !had.has(key))) updated.push(path);
      if (views.every(({ line }) => line))
        file.views.unshift(...earlier.views.filter((view) => !has.has(contentKey(view))));
    }
    reads.next[keyFor(path)] = file;
  }
  return updated;
}

export function noteRequest(reads: Reads): void {
  for (const file of Object.values(reads.next)) setSeen(reads, file);
  reads.next = {};
}

/** Drops what the model no longer sees, because an entry that showed it was pruned or compacted away. */
export function forgetDeliveries(reads: Reads, isHidden: (seq: number) => boolean): void {
  const visible = <File extends FileRead>(file: File): File => ({
    ...file,
    views: file.views.filter(({ shown }) => !shown?.some(isHidden)),
  });
  for (const file of Object.values(reads.seen)) setSeen(reads, visible(file));
  for (const file of Object.values(reads.next)) reads.next[keyFor(file.path)] = visible(file);
}

function setSeen({ seen }: Reads, file: Reads['seen'][string]): void {
  if (file.views.length > 0) seen[keyFor(file.path)] = file;
  else delete seen[keyFor(file.path)];
}
