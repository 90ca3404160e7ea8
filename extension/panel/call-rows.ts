/** What a row says of a call: first from its arguments, and then from its result. */

import { structuredPatch } from 'diff';
import * as z from 'zod';
import type { CallRow } from '../../media/panel/rows';
import { patchIn } from '../../tools/lib/text/patch';
import type { EntryOf } from '../../tools/lib/transcript/entries';
import type { OpenCall } from '../../tools/lib/transcript/state';
import { summarizeCall } from '../../tools/lib/transcript/wording';

/** The most characters of one text that a row carries. The whole opens in an editor. */
export const PREVIEW = 12_000;
const PREVIEW_EDITS = 400;

const IN_DIFF = ['old_text', 'new_text', 'content'];
/** They say how long to wait for a command, which its card shows anyway. */
const WAITING = ['timeout_seconds', 'background'];

const Edit = z.union([
  z.object({ path: z.string(), old_text: z.string(), new_text: z.string() }),
  z.object({ path: z.string(), content: z.string() }).transform(({ content }) => ({ old_text: '', new_text: content })),
]);
const Children = z.array(z.string());

export function shorten(text: string): string {
  if (text.length <= PREVIEW) return text;
  return `${text.slice(0, PREVIEW / 2)}\n… ${text.length - PREVIEW} more characters …\n${text.slice(-PREVIEW / 2)}`;
}

type Described = Pick<CallRow, 'name' | 'category' | 'title' | 'subject' | 'file' | 'args' | 'diff'>;

/** Nothing here is shortened, since a person may have to approve it. */
export function fromArguments(call: Pick<OpenCall, 'name' | 'args' | 'malformed' | 'traits'>): Described {
  const { name, args, malformed } = call;
  const { category, title, subject, paths, shown } = summarizeCall(call);
  const patch = patchIn(call.traits ?? {}, args);
  const diff = patch || (category === 'edit' || category === 'create' ? proposedDiff(args) : undefined);
  const needless = diff !== undefined ? [...IN_DIFF, call.traits?.patch] : category === 'command' ? WAITING : [];
  const saidAll = Object.keys(args).every((key) => shown.includes(key) || needless.includes(key));
  const line = typeof args.offset === 'number' ? args.offset : undefined;
  const isFile = subject === paths[0] && category !== 'list';
  return {
    name,
    category,
    title,
    subject,
    file: isFile ? { path: subject, line } : undefined,
    args: malformed ?? (saidAll ? undefined : JSON.stringify(args, undefined, 2)),
    diff,
  };
}

/** What an edit asks for. It has no line numbers, since only its result knows where it landed. */
function proposedDiff(args: Record<string, unknown>): string | undefined {
  const edit = Edit.safeParse(args).data;
  if (!edit) return undefined;
  const marked = (mark: string, text: string): string[] => (text ? text.split('\n').map((line) => mark + line) : []);
  const options = { context: Number.POSITIVE_INFINITY, maxEditLength: PREVIEW_EDITS };
  const patch = edit.old_text && structuredPatch('', '', `${edit.old_text}\n`, `${edit.new_text}\n`, '', '', options);
  const lines = patch
    ? patch.hunks.flatMap((hunk) => hunk.lines)
    : [...marked('-', edit.old_text), ...marked('+', edit.new_text.replace(/\n$/, ''))];
  return lines.join('\n');
}

/** A diff with no hunk, such as that of a move, has only a header, which says no more than the card's first line. */
const shownDiff = (diff: string): string | undefined => (/^@@ /m.test(diff) ? shorten(diff) : undefined);

export function withResult(row: CallRow, result: EntryOf<'result'>, stopping: boolean): CallRow {
  const { text, isError, details, anchor, observed } = result;
  // What a failed call proposed did not happen, and a refusal's text holds the diffs of what stood in its way.
  const diff = isError ? undefined : details?.diff === undefined ? row.diff : shownDiff(details.diff);
  return {
    ...row,
    text: shorten(text),
    state: isError ? 'failed' : 'done',
    endedAt: result.at,
    diff,
    code: result.code ?? (isError && stopping ? 'Cancelled' : undefined),
    exitCode: details?.exitCode ?? undefined,
    recovered: result.recovered,
    shortened:
      result.full !== undefined || text.length > PREVIEW || (!isError && (details?.diff?.length ?? 0) > PREVIEW),
    undoable: (anchor?.changes.length ?? 0) > 0,
    images: result.images,
    observed: observed?.changes.map(({ key }) => key),
    unrecorded: details?.unrecorded,
    unobserved: details?.unobserved,
    job: details?.job,
    children: Children.safeParse(details?.children).data,
  };
}
