/** The editor's own models, which an open window serves over the bus. */
import type { LanguageModelV3FunctionTool, LanguageModelV3Prompt } from '@ai-sdk/provider';
import { hasCode } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import type { Price } from '../lib/config/endpoints';
import { askEditorModel, type ModelReply, type ModelRequest } from '../lib/contracts/model';
import { tokensIn } from '../lib/transcript/tokens';
import { KnownFailure } from './errors';
import { wellFormed } from './json';
import { ASSUMED_PRICE, costAt } from './usage';
import type { Watchdog } from './watchdog';

export async function waitForWindow(peer: Peer, model: string, call: Call): Promise<void> {
  const reason = `${model} is one of the editor's models. Open this folder in the editor, and the session goes on.`;
  await peer.find(askEditorModel.name, {
    signal: call.signal,
    findTimeoutMs: Number.POSITIVE_INFINITY,
    onWaiting: (missing) => call.waiting(missing && reason, true),
  });
}

/** `vscode.lm` reports no cost and no use of a cache, so all but the newest messages are taken to be cached. */
export function withCost(reply: ModelReply, { messages }: ModelRequest, price: Price | undefined): ModelReply {
  const { input, output } = reply.usage;
  const newest = messages.findLastIndex(({ role }) => role === 'assistant');
  const cacheRead = newest < 0 ? 0 : Math.max(0, input - tokensIn(messages.slice(newest)));
  const dollars = costAt(price ?? ASSUMED_PRICE, { input, output, cacheRead, cacheWrite: 0 });
  return { ...reply, usage: { ...reply.usage, ...(price ? { cost: dollars } : { assumedCost: dollars }) } };
}

export async function askEditor(
  peer: Peer,
  request: { model: string; prompt: LanguageModelV3Prompt; tools: LanguageModelV3FunctionTool[] },
  watchdog: Watchdog,
): Promise<ModelReply> {
  const closed = new KnownFailure('transient', 'The editor window closed during the reply.');
  const prompt = request.prompt.map((message) =>
    message.role === 'assistant'
      ? { ...message, content: message.content.filter(({ type }) => type !== 'reasoning') }
      : message,
  );
  try {
    const input = JSON.parse(wellFormed(JSON.stringify({ ...request, prompt })));
    const reply = await peer.request(askEditorModel, input, {
      signal: watchdog.signal,
      onProgress: ({ text }) => watchdog.progress(text, 'text'),
      onWaiting: (missing) => missing && watchdog.abort(closed),
    });
    return { type: 'reply', ...reply };
  } catch (error) {
    throw hasCode(error, 'NoProvider') ? closed : error;
  }
}
