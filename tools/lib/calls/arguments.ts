/**
 * Fits the arguments that a model wrote to a tool's JSON schema. Pure.
 *
 * A slip with one meaning is corrected: another name for an argument, a number in quotes, a null for "not given".
 * Anything else is refused with the arguments that the tool takes. Nothing is left out in silence.
 */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { parseJson } from '../../../router/journal/lines';
import type { ToolSchema } from '../transcript/messages';
import { intendedName, isComment, normalizeName } from './synonyms';

type Json = Record<string, unknown>;

/** The keywords that fitting goes by. A schema may come from any server, so a keyword of another shape is ignored. */
const Keywords = z.looseObject({
  type: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .catch(undefined),
  properties: z.record(z.string(), z.unknown()).optional().catch(undefined),
  required: z.array(z.string()).optional().catch(undefined),
  enum: z.array(z.unknown()).optional().catch(undefined),
  anyOf: z.array(z.unknown()).optional().catch(undefined),
});
type Schema = z.infer<typeof Keywords>;

/** With one of these, a schema may allow more names than its `properties` list. */
const OPEN_ENDED = ['additionalProperties', 'patternProperties', 'allOf', 'anyOf', 'oneOf', 'if', '$ref'];

const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** "X or null", as generators and OpenAPI write an optional argument, is read as X with a further type. */
function schemaOf(value: unknown): Schema {
  const schema = Keywords.safeParse(value).data ?? {};
  if (schema.nullable === true && schema.type) return { ...schema, type: [schema.type, 'null'].flat() };
  const options = schema.anyOf?.map(schemaOf) ?? [];
  const [only, another] = options.filter(({ type }) => type !== 'null');
  if (!only?.type || another || options.length !== 2) return schema;
  return { ...only, default: schema.default, type: [only.type, 'null'].flat() };
}

const typesOf = ({ type = [] }: Schema): string[] => [type].flat();

const requiredIn = (schema: Schema): string[] =>
  (schema.required ?? []).filter((name) => schemaOf(schema.properties?.[name]).default === undefined);

interface Fitted {
  args: Json;
  /** The arguments that were only comments, and were left out. */
  ignored: string[];
}

/** Throws `InvalidArguments`, with a message that lets the next try succeed. `args` is not changed. */
export function fitArguments(tool: Pick<ToolSchema, 'name' | 'input'>, args: Json): Fitted {
  const schema = schemaOf(tool.input);
  const fitting = new Fitting();
  const fitted = fitting.object(schema, args, '');
  if (fitting.problems.length === 0) return { args: fitted, ignored: [...fitting.ignored] };
  const problems = fitting.problems.slice(0, 5).join('; ');
  throw new LogosError('InvalidArguments', `${tool.name} was not run: ${problems}. It takes ${signatureOf(schema)}.`);
}

/** Such as `{path: string, limit?: integer}`. */
function signatureOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (schema.items) return `[${signatureOf(schemaOf(schema.items))}]`;
  if (!schema.properties) return typesOf(schema).join(' | ') || 'any';
  const required = requiredIn(schema);
  const fields = Object.entries(schema.properties).map(
    ([name, property]) => `${name}${required.includes(name) ? '' : '?'}: ${signatureOf(schemaOf(property))}`,
  );
  return `{${fields.join(', ')}}`;
}

/** One pass over the arguments. `at` is the way to the value in hand, such as "todos.0.", for messages. */
class Fitting {
  readonly problems: string[] = [];
  readonly ignored = new Set<string>();

  object(schema: Schema, given: Json, at: string): Json {
    const { properties } = schema;
    if (!properties) return given;
    const required = requiredIn(schema);
    const names = [...new Set([...Object.keys(properties), ...required])];
    // Servers describe an argument that is a map, such as a set of headers, as an object with no properties.
    const isMap = at !== '' && names.length === 0 && schema.additionalProperties !== false;
    const isOpen = isMap || OPEN_ENDED.some((keyword) => schema[keyword]);
    const fitted = new Map<string, unknown>();

    for (const [key, value] of isOpen ? Object.entries(given) : reshape(schema, given)) {
      // Where any name is allowed, another name is taken for a slip only if the call would fail without it.
      const candidates = isOpen
        ? names.filter((one) => one === key || (required.includes(one) && !(one in given)))
        : names;
      const name = intendedName(key, candidates);
      if (name === undefined) {
        if (isOpen) fitted.set(key, value);
        else if (isComment(key) || (key === 'id' && at)) this.ignored.add(key);
        else if (value !== null) this.problems.push(`it has no argument ${JSON.stringify(at + key.slice(0, 80))}`);
        continue;
      }
      const property = schemaOf(properties[name]);
      if (!required.includes(name) && meansNotGiven(property, value)) continue;
      const converted = this.value(property, value, `${at}${name}.`);
      if (fitted.has(name) && !isDeepStrictEqual(fitted.get(name), converted)) {
        this.problems.push(`"${at}${name}" is given twice, under two names`);
      }
      fitted.set(name, converted);
    }
    for (const name of required) if (!fitted.has(name)) this.problems.push(`"${at}${name}" is missing`);
    return Object.fromEntries(fitted);
  }

  private value(schema: Schema, given: unknown, at: string): unknown {
    const types = typesOf(schema);
    const fits = (value: unknown): boolean => types.length === 0 || types.some((type) => hasType(value, type));
    const [value] = fits(given) ? [given] : readingsOf(given, schema).filter(fits);
    if (value === undefined) {
      this.problems.push(`"${at.slice(0, -1)}" must be of the type ${types.join(' or ')}`);
      return given;
    }
    if (isObject(value)) return this.object(schema, value, at);
    if (Array.isArray(value)) {
      const items = schemaOf(schema.items);
      return value.map((item, index) => this.value(items, item, `${at}${index}.`));
    }
    const choices = schema.enum?.filter((choice) => typeof choice === 'string');
    // A leading minus is no separator: "-date" sorts the other way round from "date".
    return (choices && typeof value === 'string' && !value.startsWith('-') && intendedName(value, choices)) || value;
  }
}

function hasType(value: unknown, type: string): boolean {
  if (type === 'integer') return Number.isInteger(value);
  if (type === 'array') return Array.isArray(value);
  if (type === 'object') return isObject(value);
  return type === 'null' ? value === null : typeof value === type;
}

/** Models that must fill in every field write these for the ones that they do not want. */
function meansNotGiven(schema: Schema, value: unknown): boolean {
  const types = typesOf(schema);
  if (types.length === 0 || types.includes('null')) return false;
  return value === null || (!types.includes('string') && ['', 'null', 'None'].some((word) => word === value));
}

/** The values of other types that say the same as `given`, the likeliest first. */
function readingsOf(given: unknown, schema: Schema): unknown[] {
  if (given === null) return [];
  if (Array.isArray(given)) return given.length === 1 ? given : [];
  // How a fraction was written is lost, so 1.10 cannot become text.
  if (typeof given !== 'string')
    return [[given], ...(typeof given === 'boolean' || Number.isSafeInteger(given) ? [String(given)] : [])];
  const parsed = parseJson(given.trim().replace(/^(true|false)$/i, (word) => word.toLowerCase()));
  if (typeof parsed === 'number' && Math.abs(parsed) > Number.MAX_SAFE_INTEGER) return [[given]];
  // Text that begins like JSON and is not, is a broken list or object, and not one item of a list.
  if (parsed === undefined && /^\s*[[{]/.test(given)) return [];
  const [field, another] = requiredIn(schema);
  return [parsed, [given], field && !another ? { [field]: given } : undefined].filter((one) => one !== undefined);
}

/** The arguments as a list of names and values, with the slips corrected that are more than a wrong name. */
function reshape(schema: Schema, given: Json): [string, unknown][] {
  const names = Object.keys(schema.properties ?? {});
  const isKnown = (key: string): boolean => intendedName(key, names) !== undefined;

  // One item in place of a list of them, such as {task: "…", paths: […]} for {tasks: [{task, paths}]}.
  const [list = '', another] = requiredIn(schema);
  const item = schemaOf(schemaOf(schema.properties?.[list]).items);
  const fields = Object.keys(item.properties ?? {});
  const keys = Object.keys(given).filter((key) => !isComment(key));
  if (!another && keys.length > 0 && keys.every((key) => intendedName(key, fields) && !names.includes(key))) {
    if (!keys.some((key) => isKnown(key) && Array.isArray(given[key]))) return [[list, [given]]];
  }

  return Object.entries(given).flatMap(([key, value]): [string, unknown][] => {
    const name = intendedName(key, names);
    if (name)
      return [
        [key, typesOf(schemaOf(schema.properties?.[name])).join() === 'string' ? asText(name, value, given) : value],
      ];
    // A wrapper, such as {arguments: {…}} or {edits: [{…}]}.
    const inner = Array.isArray(value) && value.length === 1 ? value[0] : value;
    if (WRAPPERS.test(key) && isObject(inner)) return reshape(schema, inner);
    return asLineRange(key, value, given, names) ?? asSeconds(key, value, names) ?? [[key, value]];
  });
}

const WRAPPERS = /^(arguments|args|parameters|params|input|properties|edits?)$/;

/** A command that is given as the words of a program's call, and the content of a JSON file that is given as JSON. */
function asText(name: string, value: unknown, given: Json): unknown {
  const words =
    name === 'command' && !('commands' in given) ? z.array(z.string()).min(2).safeParse(value).data : undefined;
  if (words?.length === 3 && /^(\S*\/)?(ba|z)?sh -l?c$/.test(`${words[0]} ${words[1]}`)) return words[2];
  // Any other word would need quotes, and the model may or may not have meant the shell to expand it.
  if (words?.every((word) => /^[\w@%+=:,./-]+$/.test(word))) return words.join(' ');
  const isJsonFile = Object.values(given).some((other) => typeof other === 'string' && other.endsWith('.json'));
  return name === 'content' && isJsonFile && isObject(value) ? `${JSON.stringify(value, undefined, 2)}\n` : value;
}

const numberIn = (value: unknown): number | undefined =>
  z.number().safeParse(typeof value === 'string' ? parseJson(value) : value).data;

/** A last line, or a pair of first and last, for a tool that takes `offset` and `limit`. -1 means the end. */
function asLineRange(key: string, value: unknown, given: Json, names: string[]): [string, unknown][] | undefined {
  if (!names.includes('offset') || !names.includes('limit')) return undefined;
  const name = normalizeName(key);
  const isPair = /^(view|line)range$/.test(name) && Array.isArray(value) && value.length === 2;
  if (!isPair && !/^(endline|lineend|toline)$/.test(name)) return undefined;
  const start = Object.entries(given).find(([other]) => intendedName(other, names) === 'offset')?.[1] ?? 1;
  const [first, last] = (isPair ? value : [start, value]).map(numberIn);
  if (first === undefined || last === undefined || (last < first && last !== -1)) return undefined;
  return [
    ['offset', first],
    ['limit', last === -1 ? null : last - Math.max(first, 1) + 1],
  ];
}

/** `timeout_ms` or `timeout` for a tool's one duration in seconds. With no unit, agents mean milliseconds by a large number. */
function asSeconds(key: string, value: unknown, names: string[]): [string, unknown][] | undefined {
  const [, stem, unit = ''] = /^(.+?)(ms|millis|milliseconds|secs?)?$/.exec(normalizeName(key)) ?? [];
  const durations = names.filter((one) => /seconds$/i.test(one));
  const named = durations.find((one) => normalizeName(one) === `${stem}seconds`);
  const name = named ?? (stem === 'timeout' && durations.length === 1 ? durations[0] : undefined);
  const amount = numberIn(value);
  if (!name || amount === undefined) return undefined;
  return [[name, (unit ? unit.startsWith('m') : amount >= 1000) ? amount / 1000 : amount]];
}
