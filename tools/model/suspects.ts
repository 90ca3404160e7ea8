/** Finds the tool whose schema a server refuses without naming it, by offering it half of the suspects at a time. */
import type { LanguageModelV3FunctionTool, LanguageModelV3Prompt } from '@ai-sdk/provider';
import type { Call } from '../../router/peer/call';
import type { Endpoint } from '../lib/config/endpoints';
import type { ModelRequest } from '../lib/contracts/model';
import { blamesSomeSchema } from './failures';
import { refusalOf } from './refusal';
import { offer } from './tools';
import { Watchdog } from './watchdog';

const GREETING: LanguageModelV3Prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hello.' }] }];

type Send = (
  trial: { prompt: LanguageModelV3Prompt; tools: LanguageModelV3FunctionTool[] },
  watchdog: Watchdog,
) => Promise<unknown>;

/** Undefined if no single tool is to blame. A trial holds nothing of the session, and is ended at its first token. */
export async function findRefusedTool(
  { model, tools }: ModelRequest,
  limits: Endpoint,
  { signal }: Call,
  send: Send,
): Promise<string | undefined> {
  async function refuses(offered: ModelRequest['tools']): Promise<boolean> {
    if (signal.aborted) return false;
    const watchdog: Watchdog = new Watchdog(model, limits, {
      signal,
      progress: () => watchdog.abort(),
      waiting: () => undefined,
    });
    try {
      await send({ prompt: GREETING, tools: offered.map(offer) }, watchdog);
      return false;
    } catch (error) {
      watchdog.abort();
      return blamesSomeSchema(refusalOf(error));
    } finally {
      watchdog.dispose();
    }
  }

  if (tools.length === 0 || (await refuses([]))) return undefined;
  let suspects = tools;
  while (suspects.length > 1) {
    const half = suspects.slice(0, suspects.length / 2);
    suspects = (await refuses(half)) ? half : suspects.slice(half.length);
  }
  return (await refuses(suspects)) ? suspects[0]?.name : undefined;
}
