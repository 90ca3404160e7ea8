/** A transcript as a Markdown document, an entry at a time. */
import MarkdownIt from 'markdown-it';
import type { Entry, EntryOf } from '../../tools/lib/transcript/entries';
import { argumentLines } from '../../tools/lib/transcript/wording';
import { fenced } from '../wording';
import { eventOf } from './event-rows';

const folded = (summary: string, body: string): string =>
  `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;

const parser = new MarkdownIt({ html: true });

/** Markdown that cannot swallow what follows it. An open fence is closed, and text with HTML left open is fenced. */
function contained(text: string): string {
  const tokens = parser.parse(`${text}\n\nend`, {});
  const last = tokens.at(-1);
  if (last?.type === 'fence') return `${text}\n${last.markup}`;
  return last?.type === 'html_block' ? fenced(text) : text;
}

const callBlock = ({ id, name, args }: EntryOf<'external'>['call']): string =>
  `**Call ${id}**\n\n${fenced([name, ...argumentLines(args)].join('\n'))}`;

/** The blocks for one entry. Text from tools is always fenced. */
export function markdownOf(entry: Entry): string[] {
  switch (entry.type) {
    case 'session':
      return [`# Logos session ${entry.id}`];
    case 'input':
      return [
        '## You',
        contained(entry.text),
        ...(entry.attachments ?? []).map(({ text }) => folded('Attached', fenced(text))),
        ...(entry.images ?? []).map(() => '*An image was attached.*'),
        '## Logos',
      ];
    case 'reply':
      return entry.parts.map((part) => {
        if (part.type === 'text') return contained(part.text);
        if (part.type === 'reasoning') return folded('Reasoning', fenced(part.text));
        return callBlock(part);
      });
    case 'external':
      return [callBlock(entry.call)];
    case 'ask':
      return ['*Logos asked:*', fenced(entry.reason)];
    case 'answer':
      return [`*You answered ${entry.yes ? 'yes' : 'no'}.*`, contained(entry.text ?? '')];
    case 'result': {
      const how = `${entry.isError ? ', which failed' : ''}${entry.recovered ? ', recovered after a crash' : ''}`;
      const diff = entry.details?.diff;
      return [folded(`Result of ${entry.call}${how}`, fenced(entry.text)), diff ? fenced(diff, 'diff') : ''];
    }
    case 'withdraw':
    case 'settings':
    case 'stop':
    case 'resume':
    case 'undo':
    case 'takeover':
    case 'prompt':
    case 'notice':
    case 'request':
    case 'delta':
    case 'failure':
    case 'prune':
    case 'compaction':
    case 'dispatch':
    case 'end': {
      const event = eventOf(entry);
      if (!event) return [];
      const details = [...(event.files ?? []), event.note, event.text].filter(Boolean).join('\n');
      return [`*${event.title}*`, details && fenced(details)];
    }
  }
}
