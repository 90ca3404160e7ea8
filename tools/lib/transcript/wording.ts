/** Replies, calls and questions in the words that the terminal and the editor share. */
import type { Question } from './entries';
import type { ModelPart } from './messages';
import type { OpenCall } from './state';

type Call = Pick<OpenCall, 'name' | 'args'>;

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

export const argumentLines = (args: Call['args']): string[] =>
  Object.entries(args).map(([name, value]) => `${name}: ${argumentText(value)}`);

/** The tool, and the argument that says most. */
export function describeCall({ name, args }: Call): string {
  const main = args.command ?? args.pattern ?? args.path ?? args.url;
  return `${name} ${typeof main === 'string' ? main : JSON.stringify(args).slice(0, ARGUMENT_CHARACTERS)}`;
}

/** The same where room is short: a command stands alone. */
export const callTitle = (call: Call): string =>
  typeof call.args.command === 'string' ? call.args.command : describeCall(call);
