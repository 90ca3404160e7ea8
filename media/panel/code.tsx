/** A highlighted block of code. It is coloured in pieces, so a long one that streams in costs only its last piece. */
import hljs from 'highlight.js/lib/common';
import type { JSX } from 'preact';
import { memo } from 'preact/compat';
import { printable } from '../../tools/lib/display/format';
import { CopyButton } from './controls';

const PIECE = /(?:[^\n]*\n){1,120}|[^\n]+/g;
const LONGEST_COLOURED = 20_000;

const Piece = memo(({ code, language }: { code: string; language: string }): JSX.Element => {
  const text = printable(code);
  if (!hljs.getLanguage(language) || text.length > LONGEST_COLOURED) return <span>{text}</span>;
  // highlight.js escapes all text, and adds only spans with classes.
  return <span dangerouslySetInnerHTML={{ __html: hljs.highlight(text, { language, ignoreIllegals: true }).value }} />;
});

export function Code({ code, language }: { code: string; language: string }): JSX.Element {
  return (
    <div class="code-block">
      <pre>
        {code.match(PIECE)?.map((piece, index) => (
          <Piece key={index} code={piece} language={language} />
        ))}
      </pre>
      <CopyButton text={code} />
    </div>
  );
}
