/**
 * Puts a call that needs approval to the person, through the MCP client. Up to the revision of 2025 the server asks
 * while the call waits. In that of 2026 the question is the call's result, and the client sends the call again with the answer.
 */
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { type InputRequiredResult, inputRequired, inputResponse, type Server } from '@modelcontextprotocol/server';
import Recent from 'quick-lru';
import { LogosError } from '../../router/base/errors';
import { callerOf, type Extra } from './caller';

/** The longest that a timer can wait. A person takes as long as they take. */
const NO_DEADLINE_MS = 2 ** 31 - 1;

/** A client may drop a question without saying so, so only this many are remembered. A forgotten one is asked again. */
export const OPEN_QUESTIONS = 100;

interface ClientCall {
  name: string;
  args: Record<string, unknown>;
}

export class Approvals {
  private readonly open = new Recent<string, ClientCall & { message: string }>({ maxSize: OPEN_QUESTIONS });

  constructor(private readonly server: Server) {}

  /** Throws if the person says no. The call may go ahead if there is no question to return. */
  async ask(proposal: ClientCall, reason: string, extra: Extra): Promise<InputRequiredResult | undefined> {
    const { server } = this;
    const caller = callerOf(server, extra);
    if (!caller.canAsk) {
      throw new LogosError(
        'Denied',
        `${proposal.name} was not run. It needs the person's approval (${reason}), and this MCP client cannot ask for that. Use a client that supports elicitation, or choose "Always allow" for the call in a Logos session.`,
      );
    }
    const message = `Logos asks for your approval. ${reason}`;
    const form = { message, requestedSchema: { type: 'object', properties: {} } } as const;
    const action = caller.isStateless
      ? this.answerTo({ ...proposal, message }, extra)
      : (await server.elicitInput(form, { signal: extra.signal, timeout: NO_DEADLINE_MS })).action;
    if (action === 'accept') return undefined;
    if (action) throw new LogosError('Denied', `${proposal.name} was not run: the person did not allow it.`);
    const requestState = randomUUID();
    this.open.set(requestState, { ...proposal, message });
    return inputRequired({ inputRequests: { approval: inputRequired.elicit(form) }, requestState });
  }

  /** An answer counts once, and only for the call and the question that it was given to. */
  private answerTo(question: ClientCall & { message: string }, extra: Extra): string | undefined {
    const id = extra.requestState<string>() ?? '';
    const asked = this.open.get(id);
    this.open.delete(id);
    const answer = inputResponse(extra.inputResponses, 'approval');
    return answer.kind === 'elicit' && isDeepStrictEqual(asked, question) ? answer.action : undefined;
  }
}
