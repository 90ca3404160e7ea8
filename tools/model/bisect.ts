/** Finds the tool whose schema a server refuses without naming it, by offering half of the candidates at a time. */
import type { LanguageModelV3FunctionTool, LanguageModelV3Prompt } from '@ai-sdk/provider';
import type { Call } from '../../router/peer/call';
import type { Endpoint } from '../lib/config/endpoints';
import type { ModelRequest } from '../lib/contracts/model';
import { isSchemaError } from './classify';
import { parseError } from './errors';
import { toFunctionTool } from './tools';
import { Watchdog } from './watchdog';

const GREETING: LanguageModelV3Prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hello.' }] }];

type Send = (
  trial: { prompt: LanguageModelV3Prompt; tools: LanguageModelV3FunctionTool[] },
  watchdog: Watchdog,
) => Promise<unknown>;

/** Undefined if no single tool is to blame. A trial holds nothing of the session, and is ended at its first token. */
export async function bisectTools(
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
      await send({ prompt: GREETING, tools: offered.map(toFunctionTool) }, watchdog);
      return false;
    } catch (error) {
      watchdog.abort();
      return isSchemaError(parseError(error));
    } finally {
      watchdog.dispose();
    }
  }

  if (tools.length === 0 || (await refuses([]))) return undefined;
  let candidates = tools;
  while (candidates.length > 1) {
    const half = candidates.slice(0, candidates.length / 2);
    candidates = (await refuses(half)) ? half : candidates.slice(half.length);
  }
  return (await refuses(candidates)) ? candidates[0]?.name : undefined;
}
