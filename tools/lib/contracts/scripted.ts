/**
 * A scripted model is a capability named `scripted/NAME` with the contract of the model client. A session uses one only
 * if it is asked for by that name.
 */

import type { Call } from '../../../router/peer/call';
import { type Awaitable, implement, type Tool } from '../../../router/peer/tool';
import type { ModelPart } from '../transcript/messages';
import { withWholeRequests } from './continuation';
import { askModel, type ModelRequest } from './model';

export const isScripted = (model: string): boolean => model.startsWith('scripted/');

export function scriptedModel(
  name: string,
  reply: (request: ModelRequest, call: Call) => Awaitable<ModelPart[]>,
): Tool {
  return implement(
    { ...askModel, name, description: 'Answers from a script. It is not a real model.' },
    withWholeRequests(async (request, call) => ({
      type: 'reply' as const,
      parts: await reply(request, call),
      finish: 'stop' as const,
      usage: { input: 0, output: 0 },
    })),
  );
}
