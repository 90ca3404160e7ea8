/** Ollama speaks chat completions, but never says that the context is full: it drops messages without a word. */
import * as z from 'zod';
import { LogosError } from '../../../router/protocol/errors';
import type { ModelRequest } from '../../control/services/model';
import { estimateTokens } from '../usage';
import type { Connection } from './dialect';

const Running = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.number().optional() })) });

/** The context that a model was loaded with, which depends on the server's settings and memory. */
export async function loadedContext(
  id: string,
  { baseURL, apiKey, fetch }: Connection,
  signal: AbortSignal,
): Promise<number | undefined> {
  const headers: Record<string, string> = apiKey ? { authorization: `Bearer ${apiKey}` } : {};
  // A reply is not thrown away because a server in front of Ollama hides this path.
  const running: unknown = await fetch(`${baseURL.replace(/\/v1$/, '')}/api/ps`, { headers, signal })
    .then((response) => response.json())
    .catch(() => undefined);
  const names = [id.toLowerCase(), `${id.toLowerCase()}:latest`];
  return (
    Running.safeParse(running).data?.models.find(({ name }) => names.includes(name.toLowerCase()))?.context_length ||
    undefined
  );
}

/** Throws if the reply was made from only a part of the request. Ollama has `counted` only the part that it kept. */
export function requireFit(
  { model, system, tools, messages }: ModelRequest,
  counted: number,
  contextWindow: number,
): void {
  const fixed = estimateTokens([system, tools]);
  if (counted < contextWindow && fixed + estimateTokens(messages) <= contextWindow) return;
  const problem = `Ollama runs ${model} with a context of ${contextWindow} tokens, which this session does not fit.`;
  if (fixed < contextWindow / 2) throw new LogosError('ContextFull', problem);
  const advice = "Raise the context length to 64000 in Ollama's settings, or with OLLAMA_CONTEXT_LENGTH, then resume.";
  throw new LogosError('ContextTooSmall', `${problem} ${advice}`);
}
