import { describe, expect, test } from 'vitest';
import { filled, stored, submitted } from '../../media/panel/outbox';
import { mentionedWords, mentionOf, resolveMentions, withoutMentions } from '../../tools/lib/display/mentions';

describe('a mention', () => {
  const paths = ['.env', 'src/cart.js', 'a/index.js', 'b/index.js', 'my notes.txt', 'note.txt'];
  const attached = (text: string) => resolveMentions(mentionedWords(text), paths).map(({ path }) => path);

  test('names a file by its path or by an ending that only it has, whatever punctuation follows', () => {
    expect(attached(`See (@cart.js), @./a/index.js and ${mentionOf('my notes.txt')}.`)).toEqual([
      'src/cart.js',
      'a/index.js',
      'my notes.txt',
    ]);
  });

  test('guesses nothing', () => {
    expect(attached('Ask @note about @index.js, @art.js, me@note.txt and .env')).toEqual([]);
  });

  test('is undone wherever it stands', () => {
    expect(withoutMentions('@.env or @cart.js or @.env', ['.env'])).toBe('.env or @cart.js or .env');
  });
});

describe('the message box', () => {
  const draft = (text: string) => ({ id: text, text, files: [], attachments: [], images: [] });
  const typed = (outbox, text: string) => ({ ...outbox, draft: draft(outbox.draft.text + text) });

  test('sends at each Enter what stood there then, and keeps what is typed after the last', () => {
    let outbox = submitted({ draft: draft('one'), sending: [] });
    outbox = typed(submitted(submitted(typed(outbox, 'two'))), 'three');
    const sent = [];
    for (let [next] = outbox.sending; next; [next] = outbox.sending) {
      sent.push(next.text);
      outbox = stored(outbox, next.id);
    }
    expect([sent, outbox.draft.text]).toEqual([['one', 'two'], 'three']);
  });

  test('is not changed by hearing twice that a message is stored', () => {
    const once = stored(typed(submitted({ draft: draft('go'), sending: [] }), 'go on'), 'go');
    expect(stored(once, 'go').draft.text).toBe('go on');
  });

  test('keeps what was typed when a message is put back', () => {
    expect(filled(draft('typed'), { text: 'returned' }).text).toBe('typed\nreturned');
  });
});
