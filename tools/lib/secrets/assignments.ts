/** Finds secrets that have no shape of their own by the name that they are given, and tells them from code. Pure. */

export interface Span {
  start: number;
  end: number;
}

const NAME = String.raw`(?:pass(?:w(?:or)?d|phrase)|[;_](?:pwd|pass)|secret|token|(?:api|access|private|secret|account|auth)[_-]?key|_key)(?:[_-](?:base|prod\w{0,6}|live|dev|staging|\d{1,2}))?`;
export const SECRET_NAME = new RegExp(NAME, 'i');
export const ENDS_IN_SECRET_NAME = new RegExp(`${NAME}$`, 'i');

const ASSIGNMENT = new RegExp(
  String.raw`(${NAME})(?:\\?["']\]?)?([ \t]{0,40}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,40})`,
  'gi',
);
const QUOTED = /(\\?["'`])((?:(?!\1)[^\r\n]){1,4096})\1/y;
const BARE = /[^\s"'`\\,;&()[\]{}<>]*/y;
/** In a .env or YAML file, a value runs to the end of its line, whatever signs it has. */
const WORD = /[^\s"'`\\]*/y;
const LINE_END = /(?<![,;:({[])[ \t]{0,40}(?:$|[ \t]#)/my;

/** Parsers, caches and the like also have tokens and keys. */
const AMBIGUOUS_NAME = /(?<!(?:api|access|auth|refresh|bearer|bot|private|secret)[_-]?)(?:token|_key|_pass)$/i;
const PUBLIC_NAME = /(?:public|publishable|page|next|continuation|cache|idempotency)[_-]?(?:token|key)$/i;

/** A variable, a template, a path, an address, or a value that is hidden already. */
const REFERENCE =
  /^\$[A-Za-z_]\w*$|\$[{(]|\{\{|[#%]\{|^[{<[%@].*[}>\]%@]$|^%\w$|^(?:~|\.{1,2})?\/[a-z.][\w.-]*\/|:\/\/|\[masked|\*{3}|\.{3}|…/;
const PLACEHOLDER =
  /example|your|change[_-]?(?:me|this)|placeholder|redacted|xxxx|^(?:true|false|null|none|nil|undefined)$/i;
/** The version of a package such as `auth-token`, the selector of a field, or the rules that validate one. */
const DESCRIPTION =
  /^[~^<>=v]*\d+\.\d+\.\d+\b|^(?:workspace|npm|catalog):|^#[a-z-]*pass[a-z-]*$|^(?:required|nullable|sometimes)\|/;
/** What stands for a secret in tests, examples and local set-ups: a few such words, and perhaps a count from one. */
const STAND_IN =
  /^(?:(?:my|test|new|old|bad|wrong|(?:in)?(?:valid|correct)|fake|mock|dummy|user|admin|root|postgres|mysql|required|optional|api|jwt|access|refresh|auth|key|token|secret|pass|word)[_-]?){1,6}(?:1|123|1234|12345|123456)?!?$/i;
/** Words and numbers with signs between them, or a date, as the keys of a table, a bucket or a cache have. */
const LABEL = /^(?:(?:[A-Z]?[a-z]+|[A-Z]+)?\d{0,6}(?:[#/:._-]|$)){2,12}$|^\d{4}-\d\d-\d\d/;
const TYPE = /^(?:str|string|bytes|int|number|bool|boolean|any|unknown|object|never|void|usize|[iuf]\d+)$/;
const MEMBER_OR_CALL = /^[\w$]+(?:\.[a-z_]\D*$|[([])/i;
/** The digits that the names of types and variables have. */
const TECHNICAL = /(?:int|float|base|sha|md|utf|ed|rsa|aes|x|pkcs|oauth|v)\d+|(?<=token|key|secret|password)\d$/gi;

/** Random text has digits among its letters, or changes case far more often than words do. */
export function looksGenerated(value: string): boolean {
  if (/[a-z]/i.test(value) && /\d{3}|\d[a-z]+\d/i.test(value.replace(TECHNICAL, ''))) return true;
  const humps = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  return value.length >= 16 && value.length / humps.length < 3.2;
}

/** Whether a value that stands where a password would is one, and no reference, label or example. */
export function isCredential(value: string, thorough: boolean): boolean {
  if (REFERENCE.test(value) || PLACEHOLDER.test(value) || DESCRIPTION.test(value)) return false;
  if (thorough) return true;
  if (value.length < 6 || /[^!-~]/.test(value) || STAND_IN.test(value)) return false;
  if (/^[a-z]+$/.test(value)) return value.length >= 8;
  return looksGenerated(value) || (/[a-z]/i.test(value) && /[\d!@#$%^&*]/.test(value.replace(TECHNICAL, '')));
}

/** Whether a variable or a field of this name holds a secret, if it has this value. */
export function isSecretValue(name: string, value: string, thorough: boolean): boolean {
  if (PUBLIC_NAME.test(name) || !isCredential(value, thorough)) return false;
  if (!AMBIGUOUS_NAME.test(name) || (thorough && !/^token$|_key$/.test(name))) return true;
  return value.length >= 8 && looksGenerated(value) && !(/[#/:._-]/.test(value) && LABEL.test(value));
}

/** `token: TokenType` and `password = form.password` look just like a line of a settings file. */
function mayBeCode(value: string, operator: string): boolean {
  if (/^[-!*&]|^[\w$]+(?:\??\.|->|::)[a-z_$]|[([<]|\|\||&&|^\d{1,5}$|^\w+_(?:key|token)$/i.test(value)) return true;
  if (/^[a-z]+$/.test(value)) return !operator.includes(':') || TYPE.test(value) || STAND_IN.test(value);
  return /^[a-z_$]+[?!]?$/i.test(value.replace(TECHNICAL, '_')) && !(value.length >= 20 && looksGenerated(value));
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

export function assignedSecrets(text: string, thorough: boolean): Span[] {
  const spans: Span[] = [];
  // No stretch of text is looked through twice, however many names a minified line has.
  let [valueEnd, wordEnd] = [0, 0];
  for (const { 0: whole, 1: ending = '', 2: operator = '', index } of text.matchAll(ASSIGNMENT)) {
    if (index < valueEnd) continue;
    const leading = text.slice(Math.max(0, index - 40), index);
    // In `shown ? password : "anonymous"`, the colon assigns nothing.
    if (operator.startsWith(' :') && /\? ["']?[\w.-]*$/.test(leading)) continue;
    const [, before = '', start = ''] = /([^\w-]?)([\w-]*)$/.exec(leading) ?? [];
    // A diff puts a sign before the line, and an option has dashes.
    const name = ending.startsWith(';') ? 'Password' : start.replace(/^-+/, '') + ending;
    const at = index + whole.length;
    const take = (value: string, from: number): void => {
      if (isSecretValue(name, value, thorough)) spans.push({ start: from, end: from + value.length });
    };

    const [, quote = '', quoted] = matchAt(QUOTED, text, at) ?? [];
    if (quoted) {
      // The quote may as well close a string that ends in the name, as in `"password: " + password + "."`.
      if (!/^[\s,+)]/.test(quoted)) take(quoted, at + quote.length);
      continue;
    }
    const bare = matchAt(BARE, text, at)?.[0] ?? '';
    valueEnd = at + bare.length;
    const isField = operator === '=' && (/[?&;]/.test(before) || /^(Password|AccountKey)$/.test(name));
    const word = at < wordEnd || isField ? '' : (matchAt(WORD, text, at)?.[0] ?? '');
    wordEnd = Math.max(wordEnd, at + word.length);
    const endsLine = word !== '' && matchAt(LINE_END, text, at + word.length) !== null;
    const value = endsLine ? word : bare;
    if (!bare || /[([<]/.test(text[at + value.length] ?? '')) continue;
    const isVariable = operator === '=' && (/^[A-Z\d_]+$/.test(name) || start.startsWith('--'));
    const isData = isField || isVariable || name.includes('-');
    if (isData ? !MEMBER_OR_CALL.test(value) : !mayBeCode(value, operator) && (endsLine || /\d/.test(value)))
      take(value, at);
  }
  return spans;
}
