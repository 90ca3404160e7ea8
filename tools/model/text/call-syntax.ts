/**
 * The syntax in which models write calls. Every form is a head that names the tool and a body that holds the arguments,
 * or a JSON object that holds both, with wrapping tags around them that carry no meaning.
 */
import * as z from 'zod';
import { ignoring } from '../../../router/base/errors';
import { parseJson } from '../../../router/journal/lines';
import { fitArguments } from '../../lib/calls/arguments';
import { intendedName } from '../../lib/calls/synonyms';
import { asArguments, JsonObject } from './arguments';
import { Cursor, objectOf, Unreadable } from './literal';

interface WrittenCall {
  name: string;
  args: Record<string, unknown>;
}

/** The input schemas of the tools on offer, by the name that the model knows. */
export type Schemas = Map<string, Record<string, unknown>>;

const NAME = String.raw`([A-Za-z_][\w.-]{0,127})`;
/** A namespace before a tag's name, as in `minimax:tool_call` and DeepSeek's `｜DSML｜invoke`. */
const NS = String.raw`(?:\w{1,20}:|[|｜]{1,2}DSML[|｜]{1,2} ?)?`;

/** Heads that mean nothing but a call. */
const HEADS = [
  // Qwen, Llama 3.1
  String.raw`<function=["']?${NAME}["']?>(?=\s*(?:<parameter|<\/function|[{"]))`,
  // DeepSeek from V3.2, MiniMax, Claude
  String.raw`<${NS}invoke name="${NAME}">(?=\s*[<{])`,
  // Ordinary XML has such elements too, with other children.
  String.raw`<${NS}function name="${NAME}">(?=\s*(?:<${NS}parameter |<\/|\{))`,
  // GLM
  String.raw`<tool_call>\s*${NAME}(?=\s*(?:<arg_key>|[{(])|\n?<\/tool_call>)`,
  // Mistral
  String.raw`\[TOOL_CALLS\]\s*${NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{))`,
  // DeepSeek V3 and R1, then V3.1
  String.raw`<｜tool▁call▁begin｜>function<｜tool▁sep｜>${NAME}(?:\s+json)?`,
  `<｜tool▁call▁begin｜>${NAME}<｜tool▁sep｜>`,
  // Kimi
  String.raw`<\|tool_call_begin\|>\s*(?:functions\.)?${NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>`,
  // gpt-oss, with its special tokens and without them
  String.raw`(?:(?:<\|start\|>)?assistant ?(?:<\|channel\|>)?|<\|channel\|>|\b(?=commentary))(?:commentary|analysis)? ?to=functions\.${NAME}(?:<\|\w+\|>|commentary|json|code|\s){0,9}(?=\{)`,
  // Gemma
  String.raw`<\|tool_call>\s*call:${NAME}(?=\{)`,
].join('|');

/** Tags and special tokens that go around calls. `<example>` and `<code>` are not among them. */
const WRAPPER = String.raw`<\/?${NS}(?:(?:tool|function)[\w-]{0,20}|invoke|action|response|json|xml)>|<\/?[|｜][\w▁]{1,40}[|｜]?>|<\w{1,40}\|>|\[TOOL_CALLS\]`;

const NAME_KEYS = ['name', 'tool', 'tool_name', 'function'];
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'input', 'params'];
const JSON_HEAD = String.raw`(?:\[\s*)?\{\s*["']?(?:${[...NAME_KEYS, ...ARGUMENT_KEYS].join('|')}|type|id|tool_calls)["']?\s*:`;
/** `read_file(path="a")`, or Cline's `<read_file><path>`. These are calls only if the name is that of a tool. */
const PLAIN_HEAD = String.raw`(?:\[\s*)?(?<![\w.-])${NAME}(?=\((?:\s*\w+\s*=|\)))|<${NAME}>(?=\s*<\w+>)`;

const sticky = (source: string): RegExp => new RegExp(source, 'iy');
const AT = { head: sticky(HEADS), json: sticky(`(?=${JSON_HEAD})`), plain: sticky(PLAIN_HEAD) };
const BETWEEN_CALLS = sticky(`${WRAPPER}|\`\`\`(?:json)?|[,;\\]]`);
const LEADING_WRAPPERS = new RegExp(`(?:(?:${WRAPPER})\\s*)+$`, 'i');
const ANY_HEAD = new RegExp(`${HEADS}|${JSON_HEAD}|${PLAIN_HEAD}`, 'gi');

/** Text that begins so is probably a call. It is held back from the live view until that is known. */
export const CALL_START = new RegExp(
  `<${NS}(?:tool_?call|tool_response|tools>|function[=_]|invoke )|<[|｜]\\w|\\[TOOL_CALLS\\]`,
  'i',
);
/** Text that ends so was meant as a call, even if its beginning is garbled. */
export const CALL_END = new RegExp(
  `(?:</${NS}(?:tool_?calls?|function|function_calls|invoke)>|<[|｜](?:tool[_▁]call\\S{0,20}|call)[|｜]>|<tool_call\\|>|<\\|sep\\|>)$`,
  'i',
);

/** Calls that follow one another with only wrappers between them. */
export interface CallRun {
  start: number;
  end: number;
  calls: WrittenCall[];
  /** Whether it has markup that only calls have. Plain JSON or Python has none. */
  marked: boolean;
  /** The call at which reading failed, if it did. Its name may be unknown. */
  broken?: { name: string; problem: string };
}

/** Text that only resembles a call costs a try each time, so the tries are limited. */
const MAX_TRIES = 200;
const LOOK_BACK = 200;

export function* callRuns(text: string, schemas: Schemas): Generator<CallRun> {
  let done = 0;
  let tries = 0;
  for (const head of text.matchAll(ANY_HEAD)) {
    const plainName = head.at(-1) ?? head.at(-2);
    if (head.index < done || (plainName && !schemas.has(plainName))) continue;
    if (++tries > MAX_TRIES) return;
    const wrappers = LEADING_WRAPPERS.exec(text.slice(Math.max(done, head.index - LOOK_BACK), head.index))?.[0] ?? '';
    const marked = new Cursor(text, head.index).match(AT.head) !== undefined || /tool|function|[|｜]/i.test(wrappers);
    const run = { start: head.index - wrappers.length, marked, ...readRun(new Cursor(text, head.index), schemas) };
    const names = [...run.calls, ...(run.broken ? [run.broken] : [])].map(({ name }) => name);
    if (!names.some((name) => marked || schemas.has(name)) && !isWholeReply(text, run)) continue;
    if (!marked && isData(text, run, schemas)) continue;
    done = run.end;
    yield run;
  }
}

/** A reply that is nothing but a name with arguments is a call, even if no tool has that name. */
function isWholeReply(text: string, { start, end, calls }: CallRun): boolean {
  const hasArguments = calls.some(({ args }) => Object.keys(args).length > 0);
  return hasArguments && /^(```\w*)?$/.test(text.slice(0, start).trim()) && !text.slice(end).trim();
}

/** JSON that defines a tool, or that has a tool's name and nothing like its arguments, as a package.json may. */
function isData(text: string, { start, end, calls, broken }: CallRun, schemas: Schemas): boolean {
  if (calls.length > 0) return calls.every(({ args }) => args.type === 'object' && 'properties' in args);
  const object = JsonObject.safeParse(parseJson(text.slice(start, end))).data;
  const declared = argumentNames(schemas.get(broken?.name ?? ''));
  return object !== undefined && !Object.keys(object).some((key) => intendedName(key, [...ARGUMENT_KEYS, ...declared]));
}

function readRun(cursor: Cursor, schemas: Schemas): Pick<CallRun, 'end' | 'calls' | 'broken'> {
  const calls: WrittenCall[] = [];
  for (;;) {
    const start = cursor.at;
    const name = nameAt(cursor, schemas);
    try {
      if (name) calls.push({ name, args: readBody(cursor, name, schemas.get(name)) });
      else if (cursor.match(AT.json)) calls.push(...callsIn(cursor.value()));
      else if (!cursor.match(BETWEEN_CALLS)) return { end: cursor.at, calls };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      const stated = /\bname["']?\s*:\s*["']([\w.-]+)/.exec(cursor.text.slice(start, start + LOOK_BACK))?.[1];
      return { end: cursor.at, calls, broken: { name: name ?? stated ?? '', problem: error.message } };
    }
  }
}

function nameAt(cursor: Cursor, schemas: Schemas): string | undefined {
  const start = cursor.at;
  const marked = cursor.match(AT.head);
  const name = (marked ?? cursor.match(AT.plain))?.slice(1).find(Boolean);
  if (name && (marked || schemas.has(name))) return name;
  cursor.at = start;
  return undefined;
}

/** A field with any other key could be an argument that the model misplaced, so it is not dropped. */
function callsIn(value: unknown): WrittenCall[] {
  if (Array.isArray(value)) return value.flatMap(callsIn);
  const { type: _type, id: _id, index: _index, ...fields } = JsonObject.safeParse(value).data ?? {};
  const keys = Object.keys(fields);
  const inner = fields.tool_calls ?? fields.function;
  if (keys.length === 1 && typeof inner === 'object') return callsIn(inner);
  const nameKey = NAME_KEYS.find((key) => key in fields) ?? '';
  const argumentsKey = ARGUMENT_KEYS.find((key) => key in fields) ?? '';
  const name = fields[nameKey];
  if (typeof name !== 'string' || keys.some((key) => key !== nameKey && key !== argumentsKey)) {
    throw new Unreadable('A call has "name" and "arguments", and nothing else.');
  }
  return [{ name, args: asArguments(fields[argumentsKey]) }];
}

const FENCE = /```(?:json)?(?=\s*\{)/y;
const NEXT_TAG = String.raw`(?=\s*(?:<|$))`;

/** The ways to put one argument in tags. Each gives the pattern of its closing tag. */
const TAGGED: { open: RegExp; close(key: string): string; onOwnLines?: true }[] = [
  { open: sticky(`<parameter=["']?([\\w.-]+)["']?>`), close: () => '</parameter>', onOwnLines: true },
  { open: sticky(`<${NS}parameter name="([\\w.-]+)"(?: string="(true|false)")?>`), close: () => `</${NS}parameter>` },
  { open: sticky(String.raw`<arg_key>\s*([\w.-]+)\s*</arg_key>\s*<arg_value>`), close: () => '</arg_value>' },
  { open: sticky(`(?!${WRAPPER})<(\\w+)>`), close: (key) => `</${key}>`, onOwnLines: true },
];
const NESTED_ARGUMENT = new RegExp(`<${NS}parameter[= ]|<arg_key>`);

function readBody(cursor: Cursor, name: string, schema: unknown): WrittenCall['args'] {
  if (cursor.take('(')) return cursor.fields('=', ')');
  if (cursor.match(FENCE) || cursor.sees('{') || cursor.sees('"')) return asArguments(cursor.value());
  const entries: [string, unknown][] = [];
  for (let entry = readTagged(cursor, schema); entry; entry = readTagged(cursor, schema)) entries.push(entry);
  const isClosed = cursor.take(`</${name}>`) || cursor.sees('</') || (cursor.atEnd && entries.length > 0);
  if (!isClosed) throw cursor.expected('an argument or the end of the call');
  return objectOf(entries);
}

function readTagged(cursor: Cursor, schema: unknown): [string, unknown] | undefined {
  for (const { open, close, onOwnLines } of TAGGED) {
    const [, key, isString] = cursor.match(open) ?? [];
    if (!key) continue;
    const rest = cursor.text.slice(cursor.at);
    const end = new RegExp(close(key) + NEXT_TAG).exec(rest);
    const written = rest.slice(0, end?.index);
    if (!end || NESTED_ARGUMENT.test(written)) throw new Unreadable(`The value of "${key}" has no closing tag.`);
    cursor.at += end.index + end[0].length;
    const text = onOwnLines && written.startsWith('\n') ? written.slice(1).replace(/\n$/, '') : written;
    return [key, (isString ? isString === 'true' : takesString(schema, key)) ? text : literalOr(text)];
  }
  return undefined;
}

const Typed = z.object({ type: z.union([z.string(), z.array(z.string())]).optional() });
const Property = Typed.extend({ anyOf: z.array(Typed).optional(), oneOf: z.array(Typed).optional() });
const Properties = z.object({ properties: JsonObject });

const argumentNames = (schema: unknown): string[] => Object.keys(Properties.safeParse(schema).data?.properties ?? {});

/** It has the name of a tool, or arguments that one takes. */
export const fitsSomeTool = ({ name, args }: WrittenCall, schemas: Schemas): boolean =>
  schemas.has(name) ||
  [...schemas.values()].some((input) => ignoring(['InvalidArguments'], () => fitArguments({ name, input }, args)));

/** Tags do not say whether `42` is a number or a text, so the schema decides. */
function takesString(schema: unknown, key: string): boolean {
  const property = Property.safeParse(Properties.safeParse(schema).data?.properties[key]).data ?? {};
  const types = [property, ...(property.anyOf ?? property.oneOf ?? [])].flatMap(({ type }) => type ?? []);
  return types.length === 0 || types.includes('string');
}

/** A value of the wrong type is passed on as text, and the check against the schema names it. */
function literalOr(text: string): unknown {
  const cursor = new Cursor(text);
  try {
    const value = cursor.value();
    return cursor.atEnd ? value : text;
  } catch (error) {
    if (error instanceof Unreadable) return text;
    throw error;
  }
}
