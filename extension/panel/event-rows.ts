/** The words for entries that are neither a message nor a call. */

import type { EventRow } from '../../media/panel/rows';
import { counted } from '../../tools/lib/display/format';
import type { Entry, EntryOf } from '../../tools/lib/transcript/entries';
import { shorten } from './call-rows';

export type EventDescription = Pick<EventRow, 'icon' | 'title' | 'tone' | 'note' | 'files' | 'reversal'> & {
  text?: string;
};

export function eventOf(entry: Entry): EventDescription | undefined {
  switch (entry.type) {
    case 'takeover':
      return {
        icon: 'debug-restart',
        tone: 'takeover',
        title: `The process died here. Process ${entry.pid} took over.`,
      };
    case 'resume':
      return { icon: 'debug-continue', title: entry.automatic ? 'Resumed automatically' : 'Resumed' };
    case 'withdraw':
      return { icon: 'reply', title: 'Took back a queued message' };
    case 'settings':
      return settingsEvent(entry);
    case 'prompt':
      return entry.sources.length > 0
        ? { icon: 'book', title: 'Loaded instructions', files: entry.sources }
        : undefined;
    case 'notice':
      return noticeEvent(entry);
    case 'reply':
      if (entry.finish === 'stop') return undefined;
      return {
        icon: 'warning',
        tone: 'warning',
        title: `The reply was cut off by ${entry.finish === 'length' ? 'the limit on its length' : "the provider's filter"}`,
      };
    case 'failure':
      // A failure that ends the turn is shown by the `end` entry.
      if (entry.retryAt === undefined) return undefined;
      return {
        icon: 'sync',
        tone: 'warning',
        title: failureTitle(entry),
        note: shorten(entry.message),
      };
    case 'prune': {
      const what = entry.what === 'text' ? 'Pruned' : 'Left out the images of';
      return {
        icon: 'filter',
        title: `${what} ${counted(entry.messages.length, 'earlier message')}`,
        text: entry.stub,
      };
    }
    case 'compaction':
      return { icon: 'fold', title: 'Summarised the conversation', text: entry.summary };
    case 'undo':
      return {
        icon: 'discard',
        title: entry.redo ? 'Redoing' : `Undoing ${counted(entry.undoes.length, 'change')}`,
      };
    case 'end':
      if (entry.outcome === 'done') return undefined;
      if (entry.outcome === 'stopped') return { icon: 'debug-stop', title: 'Stopped' };
      return { icon: 'error', tone: 'error', title: 'The turn failed', note: shorten(entry.error ?? '') };
    case 'session':
    case 'input':
    case 'answer':
    case 'stop':
    case 'request':
    case 'delta':
    case 'ask':
    case 'external':
    case 'dispatch':
    case 'result':
      return undefined;
    default:
      return entry satisfies never;
  }
}

/** Settings without a command came with the first message, and the composer shows them. */
function settingsEvent({ command, model, mode, effort, owns }: EntryOf<'settings'>): EventDescription | undefined {
  if (owns?.length) return { icon: 'lock', title: `Owns ${owns.join(', ')}` };
  const changes = Object.entries({ model, mode, effort }).flatMap(([name, to]) => (to ? `the ${name} to ${to}` : []));
  return command && changes.length > 0 ? { icon: 'settings', title: `Changed ${changes.join(' and ')}` } : undefined;
}

function noticeEvent({ text, source, delivered }: EntryOf<'notice'>): EventDescription {
  if (source) return { icon: 'book', title: 'Loaded instructions', files: [source], text: shorten(text) };
  const files = [...new Set(delivered?.map(({ path }) => path))];
  const title = files.length > 0 ? 'Told the model of changes to' : 'Told the model';
  return { icon: 'info', title, files, text: shorten(text) };
}

export function undoneEvent(
  { isError, text, anchor }: EntryOf<'result'>,
  undo: EntryOf<'undo'> | undefined,
): EventDescription {
  const [noun, icon, done, link] = undo?.redo
    ? (['redo', 'redo', 'Redid changes to', 'Undo'] as const)
    : (['undo', 'discard', 'Took back changes to', 'Redo'] as const);
  if (isError) return { icon: 'error', tone: 'error', title: `The ${noun} did not go through`, note: shorten(text) };
  const files = anchor?.changes.map(({ key }) => key) ?? [];
  if (files.length === 0) return { icon, title: `The ${noun} changed nothing`, text };
  return { icon, title: done, files, text, reversal: { link, undid: undo?.undoes ?? [] } };
}

function failureTitle({ kind, tool }: EntryOf<'failure'>): string {
  if (tool) return `The provider refused the tool ${tool}, so it is left out`;
  return kind === 'context' ? 'The context was full' : 'The model did not answer';
}
