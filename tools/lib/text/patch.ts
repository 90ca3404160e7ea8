/** Reads a patch in the format of Codex's apply_patch. */
import { LogosError } from '../../../router/base/errors';

export interface PatchHunk {
  /** The lines after `@@`, outermost first. The hunk comes after them in the file. */
  anchors: string[];
  old: string[];
  fresh: string[];
  atEnd: boolean;
}

export type PatchOperation =
  | { type: 'add'; path: string; lines: string[] }
  | { type: 'delete'; path: string }
  | { type: 'update'; path: string; to?: string; hunks: PatchHunk[] };

/** Only this pattern names a path, both for the approval and for the write. One space before it would be a context line. */
const HEADER = /^(\*\*\* (Add File|Delete File|Update File|Move to):[ \t]*)(\S.*?)\s*$/i;

/** Replaces each path that a patch names. */
export const mapPatchPaths = (patch: string, map: (path: string) => string): string =>
  patch
    .split('\n')
    .map((line) => line.replace(HEADER, (_, lead: string, _verb, path: string) => lead + map(path)))
    .join('\n');

/** The patch among a call's arguments. Empty if its tool takes none. */
export function patchIn({ patch }: { patch?: string }, args: Record<string, unknown>): string {
  const text = patch && args[patch];
  return typeof text === 'string' ? text : '';
}

export const patchPaths = (patch: string): string[] => [
  ...new Set(patch.split('\n').flatMap((line) => HEADER.exec(line)?.[3] ?? [])),
];

const invalid = (why: string): LogosError => new LogosError('InvalidArguments', `Nothing was written: ${why}`);

/** Such a line was meant to change something, so it cannot be ignored as the text around a patch is. */
const PATCH_LINE = /^\s*(?:@@|\+|-\S|\*\*\* *(?!Begin|End)\w[^*]*$)/i;

/** A code fence or a here-document around the patch is ignored, and so are repeated begin and end lines. */
export function parsePatch(patch: string): PatchOperation[] {
  const lines = patch.split(/\r?\n/);
  const last = lines.findLastIndex((line) => /^[ +]?\*\*\* End Patch\b/i.test(line));
  const first = lines.findIndex((line) => HEADER.test(line));
  if (first === -1)
    throw invalid(
      'the patch names no file. Begin each with "*** Update File: PATH", "*** Add File:" or "*** Delete File:".',
    );
  if (last < first || lines.slice(last).some((line) => HEADER.test(line)))
    throw invalid('the patch does not end with "*** End Patch", so it may have been cut off.');
  const stray = [...lines.slice(0, first), ...lines.slice(last + 1)].find((line) => PATCH_LINE.test(line));
  if (stray)
    throw invalid(
      `this line is not between "*** Update File:", "*** Add File:" or "*** Delete File:" and "*** End Patch":\n${stray}`,
    );

  const sections: { verb: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(first, last)) {
    const [, , verb, path] = HEADER.exec(line) ?? [];
    if (verb && path) sections.push({ verb: verb.toLowerCase(), path, body: [] });
    else if (!/^\*\*\*( (Begin|End) Patch)?\s*$/i.test(line)) sections.at(-1)?.body.push(line);
  }

  const operations: PatchOperation[] = [];
  for (const { verb, path, body } of sections) {
    while (body.at(-1) === '') body.pop();
    const previous = operations.at(-1);
    if (verb === 'add file') operations.push({ type: 'add', path, lines: addedLines(path, body) });
    else if (verb === 'update file') operations.push({ type: 'update', path, hunks: hunksOf(path, body) });
    else if (verb === 'delete file') {
      if (body.some((line) => /^[^-@ ]/.test(line))) throw invalid(`no lines can follow "*** Delete File: ${path}".`);
      operations.push({ type: 'delete', path });
    } else if (previous?.type === 'update' && !previous.to) {
      previous.to = path;
      previous.hunks.push(...hunksOf(previous.path, body));
    } else throw invalid(`"*** Move to: ${path}" must follow an "*** Update File:" line.`);
  }
  const empty = operations.find((one) => one.type === 'update' && !one.to && one.hunks.length === 0);
  if (empty) throw invalid(`the patch has no hunk for ${empty.path}.`);
  return operations;
}

const END_OF_FILE = /^\*\*\* End of File\s*$/i;

function addedLines(path: string, body: string[]): string[] {
  const lines = body.filter((line, index) => !END_OF_FILE.test(line) && !(index === 0 && line.startsWith('@@')));
  const bare = lines.find((line) => line !== '' && !line.startsWith('+'));
  if (bare) throw invalid(`each line of the new file ${path} must begin with "+", and this does not:\n${bare}`);
  return lines.map((line) => line.slice(1));
}

function hunksOf(path: string, body: string[]): PatchHunk[] {
  const hunks: PatchHunk[] = [];
  const isEmpty = ({ old, fresh }: PatchHunk): boolean => old.length + fresh.length === 0;
  for (const [index, line] of body.entries()) {
    const begins = line.startsWith('@@');
    let hunk = hunks.at(-1);
    if (!hunk || (begins && !isEmpty(hunk))) {
      hunk = { anchors: [], old: [], fresh: [], atEnd: false };
      hunks.push(hunk);
    }
    if (begins) {
      // The numbers of a unified diff are ignored, since models miscount them.
      const anchor = line.replace(/^@@( -\d[\d,]* \+\d[\d,]* @@)?|@@\s*$/g, '').trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (END_OF_FILE.test(line)) hunk.atEnd = true;
    else if (line === '' && (isEmpty(hunk) || body[index + 1]?.startsWith('@@'))) continue;
    else if (/^($|[ +-])/.test(line)) {
      if (!line.startsWith('+')) hunk.old.push(line.slice(1));
      if (!line.startsWith('-')) hunk.fresh.push(line.slice(1));
    } else if (!line.startsWith('\\ No newline'))
      throw invalid(`each line of a hunk for ${path} must begin with " ", "-" or "+", and this does not:\n${line}`);
  }
  return hunks.filter((hunk) => !isEmpty(hunk));
}
