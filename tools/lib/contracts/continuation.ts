/**
 * Each request of a session is mostly the one before it, so only what is new crosses the bus. This is a cache: a
 * provider that does not hold the earlier request says `NotHeld`, and is sent the whole.
 */

import { LogosError } from '../../../router/base/errors';
import type { Call } from '../../../router/peer/call';
import type { ModelRequest } from './model';

const HELD_MS = 60_000;

interface Sent {
  id: string;
  request: ModelRequest;
}

/** The caller's side. */
export class SentRequests {
  private last: Sent | undefined;

  /** Only the new messages, if the request extends the previous one. Otherwise the whole request. */
  shorten(id: string, request: ModelRequest): ModelRequest {
    const shortened = this.last && continuationOf(this.last, request);
    this.last = { id, request: { ...request, messages: [...request.messages] } };
    return shortened ?? request;
  }
}

/** Messages are immutable, so comparing them by identity is enough. */
function continuationOf({ id, request: earlier }: Sent, request: ModelRequest): ModelRequest | undefined {
  const { system, tools, messages } = earlier;
  const extendsIt =
    system === request.system &&
    tools === request.tools &&
    messages.every((message, index) => message === request.messages[index]);
  if (!extendsIt) return undefined;
  return { ...request, continues: id, system: '', tools: [], messages: request.messages.slice(messages.length) };
}

/** The provider's side: `answer` always gets a whole request. */
export function withWholeRequests<Answer>(
  answer: (request: ModelRequest, call: Call) => Answer,
): (request: ModelRequest, call: Call) => Answer {
  const held = new Map<string, Sent & { expiry: NodeJS.Timeout }>();
  return ({ continues, ...request }, call) => {
    const caller = call.caller.id;
    const earlier = held.get(caller);
    if (continues !== undefined) {
      if (earlier?.id !== continues)
        throw new LogosError('NotHeld', `${continues} is not held. Send the whole request.`);
      const { system, tools, messages } = earlier.request;
      Object.assign(request, { system, tools, messages: messages.concat(request.messages) });
    }
    clearTimeout(earlier?.expiry);
    held.set(caller, { id: call.id, request, expiry: setTimeout(() => held.delete(caller), HELD_MS).unref() });
    return answer(request, call);
  };
}
