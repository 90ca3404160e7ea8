/** Replies, calls and questions in the words that the terminal and the editor share. */
import type { Category, Traits } from '../../../router/protocol/node';
import { patchIn, patchPaths } from '../text/patch';
import type { Question } from './entries';
import type { ModelPart } from './messages';
import type { OpenCall } from './state';

type NamedCall = Pick<OpenCall, 'name' | 'args' | 'traits'>;

const ARGUMENT_CHARACTERS = 160;

export const CHOICES: Record<Question['kind'], [yes: string, no: string]> = {
  approval: ['Allow', 'Deny'],
  unknown: ['Run again', 'Go on'],
  stale: ['Write anyway', 'Leave it'],
  limit: ['Continue', 'Stop'],
  question: ['Answer', 'Skip'],
};

/** What a reply says, without its reasoning and its calls. */
export const replyText = (parts: ModelPart[]): string =>
  parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('');

export const argumentText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

export const argumentLines = (args: NamedCall['args']): string[] =>
  Object.entries(args).map(([name, value]) => `${name}: ${argumentText(value)}`);

export interface CallSummary {
  category: Category;
  title: string;
  /** A command, a pattern, or the paths. */
  subject: string;
  paths: string[];
  /** The arguments that the subject shows. */
  shown: string[];
}

/** The arguments that are likely to say most, for a tool that declares none. */
const LIKELY_SUBJECTS = ['command', 'pattern', 'url', 'path', 'question', 'query', 'name', 'job', 'call', 'id'];

/** For a tool that declares nothing, as MCP tools do, and for the calls of transcripts that are older than format 3. */
function guessTraits({ name, args }: NamedCall): Traits {
  const has = (key: string): boolean => typeof args[key] === 'string';
  const subject = LIKELY_SUBJECTS.find(has);
  // Whatever its arguments are called, the tool of an MCP server must not pass for a built-in one.
  if (name.includes('__')) return { subject, title: name.replace('__', ': ') };
  if (has('from') && has('to')) return { category: 'move', paths: ['from', 'to'] };
  if (subject === 'path') return { category: has('old_text') || has('content') ? 'edit' : 'other', paths: ['path'] };
  if (subject === 'command' || subject === 'question') return { category: subject, subject };
  return { category: Array.isArray(args.tasks) ? 'delegate' : 'other', subject };
}

/** "read_file" becomes "Read", and "read_shard" becomes "Read shard". */
const titleFrom = (name: string): string =>
  name
    .replace(/_files?$/, '')
    .replaceAll('_', ' ')
    .replace(/^./, (first) => first.toUpperCase());

/** What every view says of a call. */
export function summarizeCall(call: NamedCall): CallSummary {
  const traits = call.traits?.category ? call.traits : { ...guessTraits(call), ...call.traits };
  const { category = 'other', title = titleFrom(call.name), subject, paths = [] } = traits;
  const given = (keys: string[]): string[] => keys.filter((key) => typeof call.args[key] === 'string');
  const values = (keys: string[]): string[] => given(keys).map((key) => String(call.args[key]));
  const patched = patchPaths(patchIn(traits, call.args));
  if (patched.length > 0) return { category, title, subject: patched.join(', '), paths: patched, shown: [] };
  const shown = given(subject ? [subject] : paths);
  return { category, title, subject: values(shown).join(' → '), paths: values(paths), shown };
}

/** A call on one line: its tool and its subject. */
export function describeCall(call: NamedCall): string {
  const { category, subject, paths } = summarizeCall(call);
  const folder = category === 'command' && paths[0] ? ` (in ${paths[0]})` : '';
  return `${call.name}${folder} ${subject || JSON.stringify(call.args).slice(0, ARGUMENT_CHARACTERS)}`;
}

/** The same where room is short: a command stands alone. */
export function callTitle(call: NamedCall): string {
  const { category, subject } = summarizeCall(call);
  return category === 'command' && subject ? subject : describeCall(call);
}
