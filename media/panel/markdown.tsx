/** A model's Markdown. Its tokens become elements directly, so no text of the model's is ever parsed as HTML. */
import MarkdownIt, { type Token } from 'markdown-it';
import { type ComponentChild, createElement, type JSX } from 'preact';
import { memo } from 'preact/compat';
import { printable } from '../../tools/lib/display/format';
import { Code } from './code';
import { FileLink } from './controls';

const parser = new MarkdownIt({ html: false, linkify: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

const TASK = /^\[([ xX])\] /;
const LINE_BREAK = /<br\s?\/?>/i;
const WEB = /^https?:\/\//i;
const FILE = /^(?!\/\/)((?:[A-Za-z]:)?[^\s:#?*<>|"'`()]+?)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?)?$/;
const EXTENSION =
  /\.(?:[cm]?[jt]sx?|jsonc?|py|rs|go|java|kt|c|h|[ch]pp|cs|rb|php|swift|sh|sql|s?css|html|vue|md|toml|ya?ml|txt)$/;

/** Any other link, such as one with `command:`, stays as it was written. */
parser.validateLink = (url) => WEB.test(url) || FILE.test(url);
parser.normalizeLink = (url) => url;

export function Markdown({ text }: { text: string }): JSX.Element {
  const blocks: Token[][] = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return (
    <div class="markdown">
      {blocks.map((tokens, index) => (
        <Block key={index} tokens={tokens} />
      ))}
    </div>
  );
}

const sameToken = (a: Token, b: Token | undefined): boolean =>
  a.type === b?.type &&
  a.tag === b.tag &&
  a.content === b.content &&
  a.info === b.info &&
  a.hidden === b.hidden &&
  a.children?.length === b.children?.length;

/** While a reply streams, only its last block is drawn again. */
const Block = memo(
  ({ tokens }: { tokens: Token[] }): JSX.Element => <>{elements(tokens)}</>,
  (before, after) =>
    before.tokens.length === after.tokens.length &&
    before.tokens.every((token, index) => sameToken(token, after.tokens[index])),
);

function elements(tokens: Token[]): ComponentChild[] {
  const top: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) open.push({ token, children: [] });
    else {
      const closed = token.nesting === -1 ? open.pop() : undefined;
      const inLink = open.some((parent) => parent.token.type === 'link_open');
      const item = open.at(-2);
      const beginsItem = item?.token.type === 'list_item_open' && item.children.length === 0;
      const made = closed
        ? container(closed.token, closed.children)
        : (beginsItem && task(token)) || leaf(token, inLink);
      (open.at(-1)?.children ?? top).push(made);
    }
  }
  return top;
}

/** The text of a list's item with a box in place of its `[ ]` or `[x]`, if it begins with one. */
function task({ children }: Token): ComponentChild {
  const [first, ...rest] = children ?? [];
  const [marker, mark] = (first?.type === 'text' && TASK.exec(first.content)) || [];
  if (!first || !marker) return undefined;
  const [icon, label] = mark === ' ' ? ['circle-large', 'To do'] : ['pass', 'Done'];
  const box = <span class={`task codicon codicon-${icon}`} role="img" aria-label={label} />;
  return [box, prose(first.content.slice(marker.length)), elements(rest)];
}

/** `<br>` is the one tag that is honoured, since a table's cell can break a line in no other way. */
const prose = (text: string): ComponentChild =>
  text.split(LINE_BREAK).map((line, index) => [index > 0 && <br />, printable(line)]);

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  if (token.type === 'link_open') {
    const href = String(token.attrGet('href'));
    if (!WEB.test(href)) return fileLink(href, children) ?? children;
    return (
      <a href={href} title={href}>
        {children}
      </a>
    );
  }
  const alignment = String(token.attrGet('style') ?? '').split(':')[1];
  const element = createElement(token.tag, { start: token.attrGet('start'), class: alignment }, children);
  return token.tag === 'table' ? <div class="table">{element}</div> : element;
}

function fileLink(reference: string, children: ComponentChild): ComponentChild {
  const [, path, line] = FILE.exec(reference) ?? [];
  return path ? (
    <FileLink path={path} line={Number(line) || undefined}>
      {children}
    </FileLink>
  ) : undefined;
}

function leaf(token: Token, inLink: boolean): ComponentChild {
  switch (token.type) {
    case 'inline':
      return elements(token.children ?? []);
    case 'fence':
    case 'code_block':
      return <Code code={token.content} language={token.info.trim().split(/\s/)[0] ?? ''} />;
    case 'code_inline': {
      const code = <code>{printable(token.content)}</code>;
      const namesFile = !inLink && EXTENSION.test(FILE.exec(token.content)?.[1] ?? '');
      return namesFile ? fileLink(token.content, code) : code;
    }
    case 'image':
      return printable(`![${token.content}](${token.attrGet('src')})`);
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    default:
      return prose(token.content);
  }
}
