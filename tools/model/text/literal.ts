/**
 * Reads JSON as models write it: with trailing commas, raw newlines, bare keys, or Python's quotes and constants.
 * Libraries that repair JSON also guess, for example by closing a string that was cut off. This never does: text with
 * two readings throws `Unreadable`.
 */

/** Its message tells the model what is wrong. */
export class Unreadable extends Error {}

const MAX_DEPTH = 200;

const SPACE = /\s*/y;
const BARE_KEY = /[A-Za-z_$][\w$-]*/y;
const SCALAR = /(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null|True|False|None)(?![\w.])/y;
const PYTHON_CONSTANTS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
]);
/** Gemma's own quotation mark. Nothing between two of them is escaped. */
const RAW_QUOTE = '<|"|>';
const QUOTES = [RAW_QUOTE, '"""', '"', "'"];

/** A position in a text, which moves on as values are read. */
export class Cursor {
  constructor(
    readonly text: string,
    public at = 0,
  ) {}

  /** Moves past any white space and a match of the sticky `pattern`, or stays where it is. */
  match(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.afterSpace();
    const found = pattern.exec(this.text) ?? undefined;
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  sees(token: string): boolean {
    return this.text.startsWith(token, this.afterSpace());
  }

  take(token: string): boolean {
    const found = this.sees(token);
    if (found) this.at = this.afterSpace() + token.length;
    return found;
  }

  get atEnd(): boolean {
    return this.afterSpace() === this.text.length;
  }

  value(depth = 0): unknown {
    if (depth > MAX_DEPTH) throw new Unreadable('The values are nested too deeply.');
    if (this.take('{')) return this.fields(':', '}', depth);
    if (this.take('[')) {
      const items: unknown[] = [];
      this.each(']', () => items.push(this.value(depth + 1)));
      return items;
    }
    const string = this.string();
    if (string !== undefined) return string;
    const [scalar] = this.match(SCALAR) ?? [];
    if (!scalar) throw this.expected('a value');
    return JSON.parse(PYTHON_CONSTANTS.get(scalar) ?? scalar);
  }

  /** The rest of an object, or of the keyword arguments of a Python call. */
  fields(separator: ':' | '=', closer: string, depth = 0): Record<string, unknown> {
    const entries: [string, unknown][] = [];
    this.each(closer, () => {
      const key = this.string() ?? this.match(BARE_KEY)?.[0];
      if (key === undefined) throw this.expected('the name of an argument');
      if (!this.take(separator)) throw this.expected(`"${separator}"`);
      entries.push([key, this.value(depth + 1)]);
    });
    return objectOf(entries);
  }

  expected(what: string): Unreadable {
    const found = this.text.slice(this.at, this.at + 40).trim();
    return new Unreadable(found ? `Expected ${what} at: ${found}` : `The text ends where ${what} should follow.`);
  }

  private each(closer: string, read: () => void): void {
    while (!this.take(closer)) {
      read();
      if (!this.take(',') && !this.sees(closer))
        throw this.expected(`"," or "${closer}" (a quote inside a string needs a backslash)`);
    }
  }

  private string(): string | undefined {
    const quote = QUOTES.find((mark) => this.take(mark));
    if (!quote) return undefined;
    const { text, at: start } = this;
    let end = start;
    while (end < text.length && !(text[end] === quote[0] && text.startsWith(quote, end))) {
      end += text[end] === '\\' && quote !== RAW_QUOTE ? 2 : 1;
    }
    if (end >= text.length) throw new Unreadable('A string has no closing quote.');
    this.at = end + quote.length;
    return quote === RAW_QUOTE ? text.slice(start, end) : unescaped(text.slice(start, end), quote);
  }

  private afterSpace(): number {
    SPACE.lastIndex = this.at;
    SPACE.test(this.text);
    return SPACE.lastIndex;
  }
}

/** JSON.parse would keep the last of two values for a key, and drop the first in silence. */
export function objectOf(entries: [string, unknown][]): Record<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const [key, value] of entries) {
    if (fields.has(key) && JSON.stringify(fields.get(key)) !== JSON.stringify(value)) {
      throw new Unreadable(`"${key}" is given twice, with different values.`);
    }
    fields.set(key, value);
  }
  return Object.fromEntries(fields);
}

const ESCAPE = /\\(?:u[\da-fA-F]{4}|[\s\S])/g;
const JSON_ESCAPE = /^\\(?:u.{4}|["\\/bfnrt])$/;

/**
 * A backslash that escapes nothing, as in `\d+`, stands for itself. But a writer who left one raw may have left others
 * raw too, so `C:\new\dir` has two readings, and so has `\n` in a string that also holds real newlines.
 */
function unescaped(body: string, quote: string): string {
  const escapes = new Set(body.match(ESCAPE));
  escapes.delete(`\\${quote[0]}`);
  const stray = [...escapes].find((sequence) => !JSON_ESCAPE.test(sequence));
  const isMixed = [...escapes].some((sequence) => JSON_ESCAPE.test(sequence));
  if (stray && (isMixed || escapes.has("\\'"))) {
    throw new Unreadable(`${stray} is not a JSON escape. Write a backslash as \\\\.`);
  }
  if (escapes.has('\\n') && body.includes('\n') && quote !== '"""') {
    throw new Unreadable('A string has both real line breaks and \\n. Write each line break as \\n.');
  }
  return body.replace(ESCAPE, (sequence) => {
    if (sequence[1] === quote[0]) return sequence.slice(1);
    return stray ? sequence : JSON.parse(`"${sequence}"`);
  });
}
