/** What the model sees, and the chained digest by which a replay proves that it has rebuilt exactly that (I4). */
import { hash } from 'node:crypto';
import sortedJson from 'safe-stable-stringify';
import type { Message, ToolSchema } from './messages';
import type { SessionState } from './state';

interface Projection {
  system: string;
  tools: ToolSchema[];
  messages: Message[];
}

export const digestOf = (text: string): string => hash('sha256', text, 'base64url').slice(0, 22);

/** A digest does not depend on the order of keys, except inside the arguments, schemas and opaque fields of format 1. */
const serialize = ({ header }: SessionState, fields: unknown[]): string =>
  header?.format === 1 ? JSON.stringify(fields) : sortedJson(fields);

function link(state: SessionState, chain: string, message: Message): string {
  if (message.role === 'assistant') {
    const parts = message.parts.map((part) =>
      part.type === 'call'
        ? [part.type, part.id, part.providerId, part.name, part.args, part.malformed, part.opaque]
        : [part.type, part.text, part.opaque],
    );
    return digestOf(`${chain}${serialize(state, [message.role, message.model, parts])}`);
  }
  const about = message.role === 'tool' ? `${message.call} ${message.isError ?? false}` : '';
  const images = message.images?.map(({ blob }) => blob).join() ?? '';
  return digestOf(`${chain}${message.role} ${about} ${images}\n${message.text}`);
}

const chained = (state: SessionState, start: string, messages: Message[]): string =>
  messages.reduce((chain, message) => link(state, chain, message), start);

export function promptDigest(state: SessionState, system: string, tools: ToolSchema[]): string {
  return digestOf(serialize(state, [system, tools.map(({ name, description, input }) => [name, description, input])]));
}

/** What the next request shows the model. */
export function project({ prompt, context, inbox }: SessionState): Projection {
  return { system: prompt?.system ?? '', tools: prompt?.tools ?? [], messages: [...context, ...inbox] };
}

/** The digest of `project(state)`. It costs only as much as the inbox is long. */
export function projectionDigest(state: SessionState): string {
  return `${state.prompt?.digest.slice(0, 8) ?? ''}${chained(state, state.chain, state.inbox)}`;
}

export function extendContext(state: SessionState, messages: Message[]): void {
  for (const message of messages) {
    state.context.push(message);
    state.chain = link(state, state.chain, message);
  }
}

export function replaceContext(state: SessionState, messages: Message[]): void {
  state.context = messages;
  state.chain = chained(state, '', messages);
  state.measured = undefined;
}
