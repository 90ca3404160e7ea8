/** Authors, overlaps and diffs in the words that the terminal and the editor share. */
import { counted } from '../display/format';
import { diffBody, diffHead } from '../text/lines';
import { countChangedLines, type Difference, type FileChange, type Permissions, type RemainingHunk } from './account';
import { END, toText } from './content';
import type { Author } from './edits';
import type { Account } from './load';
import { revertLines } from './revert';

type Names = Pick<Account, 'family' | 'titleOf'>;

function describeAuthor({ family, titleOf }: Names, author: Author): string {
  if (author.kind === 'person') return 'you or another program';
  const isChild = family.children.some(({ session }) => session === author.session);
  const title = `“${titleOf(author.session)}”`;
  const session =
    author.session === family.parent.session ? 'the session' : `the ${isChild ? 'sub-session' : 'session'} ${title}`;
  if (author.kind === 'command') return `the command “${author.title.split('\n', 1)[0]?.slice(0, 60)}” of ${session}`;
  return author.kind === 'undo' ? `your ${author.title} in ${session}` : session;
}

export const describeAuthors = (names: Names, authors: Author[]): string =>
  [...new Set(authors.map((author) => describeAuthor(names, author)))].join(' and ');

export function describeSize({ hunks }: Pick<FileChange, 'hunks'>): string {
  const { added, removed } = countChangedLines(hunks);
  return [added > 0 && `+${added}`, removed > 0 && `−${removed}`].filter(Boolean).join(' ');
}

function describeLines({ start, now }: RemainingHunk): string {
  const count = now.filter((line) => line !== END).length;
  return count > 1 ? `lines ${start + 1}–${start + count}` : `line ${start + 1}`;
}

const modeOf = ({ executable, mode }: Permissions): string => (mode ?? (executable ? 0o755 : 0o644)).toString(8);

export interface OverlapSummary {
  id: string;
  key: string;
  /** Such as "a.txt, line 3, changed since by you or another program". */
  title: string;
  /** What overwriting it would do, as the lines of a diff. */
  preview: string[];
}

const PREVIEW_LINES = 6;

export function overlapsIn(names: Names, { key, state, hunks, move, chmod }: FileChange): OverlapSummary[] {
  const overlap = ({ id, overlap }: Difference<unknown>, where: string, preview: string[]): OverlapSummary[] =>
    overlap
      ? [{ id, key, title: `${key}, ${where} since by ${describeAuthors(names, overlap.authors)}`, preview }]
      : [];
  const marked = (sign: string, lines: string[]): string[] => {
    const shown = lines.filter((line) => line !== END);
    const texts = shown
      .slice(0, PREVIEW_LINES)
      .map((line) => `${sign} ${toText([line])?.trimEnd() ?? '(binary content)'}`);
    return shown.length > texts.length
      ? [...texts, `${sign} … ${counted(shown.length - texts.length, 'more line')}`]
      : texts;
  };
  return [
    ...(move ? overlap(move, 'moved', [`- ${move.now}`, `+ ${move.before}`]) : []),
    ...(chmod
      ? overlap(chmod, 'its permissions changed', [`- ${modeOf(chmod.now)}`, `+ ${modeOf(chmod.before)}`])
      : []),
    ...hunks.flatMap((hunk) =>
      hunk.overlap
        ? overlap(hunk, state ? `${describeLines(hunk)}, changed` : 'deleted', [
            ...marked('-', hunk.now),
            ...marked('+', hunk.before),
          ])
        : [],
    ),
  ];
}

const HUNK_HEADER = /^@@ -\S+ \+(\d+),(\d+) @@$/gm;

/** A diff in git's format. `label` names each difference, after the header that it comes under. */
export async function unifiedDiff(
  { disk }: Account,
  change: FileChange,
  label: (difference: Difference<unknown>) => string,
): Promise<string> {
  const { key, status, hunks, move, chmod, permissions } = change;
  const from = move?.before ?? key;
  const head = [
    ...[move, chmod].flatMap((difference) => (difference ? `# ${label(difference)}` : [])),
    `diff --git a/${from} b/${status === 'deleted' ? from : key}`,
    status === 'added' && `new file mode 100${modeOf(permissions)}`,
    status === 'deleted' && `deleted file mode 100${modeOf(chmod?.before ?? permissions)}`,
    status === 'modified' && chmod && `old mode 100${modeOf(chmod.before)}\nnew mode 100${modeOf(chmod.now)}`,
    status === 'modified' && move && `rename from ${from}\nrename to ${key}`,
  ].flatMap((line) => (line ? `${line}\n` : []));

  const lines = await disk.linesOf(change.state);
  const [before, now] = [toText(revertLines(lines, hunks)), toText(lines)];
  const pending = [...hunks];
  const labelsUpTo = (end: number): string => {
    const count = pending.findIndex(({ start }) => start > end);
    return pending
      .splice(0, count === -1 ? pending.length : count)
      .map(label)
      .join('; ');
  };
  const body = before === undefined || now === undefined ? '' : diffBody(before, now);
  if (!body) {
    const isBinary = hunks.length > 0 && (before === undefined || now === undefined);
    const note = hunks.length > 0 ? `# ${labelsUpTo(lines.length)}\n` : '';
    return `${note}${head.join('')}${isBinary ? `Binary files a/${from} and b/${key} differ\n` : ''}`;
  }
  const labelled = body.replace(HUNK_HEADER, (header, first: string, count: string) =>
    `${header} ${labelsUpTo(Math.max(0, Number(first) - 1) + Number(count))}`.trimEnd(),
  );
  return (
    head.join('') + diffHead(status === 'added' ? undefined : from, status === 'deleted' ? undefined : key) + labelled
  );
}
