/** The model client: `model.js STATE_DIR`. It is the only program that uses keys. */

import { LogosError } from '../../router/base/errors';
import type { Peer } from '../../router/peer/peer';
import { implement } from '../../router/peer/tool';
import { runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { withWholeRequests } from '../lib/contracts/continuation';
import { askModel, editorProxy, giveKeys, listEndpointModels } from '../lib/contracts/model';
import { workspaceOf } from '../lib/workspace/workspace';
import { ModelClient } from './client';
import { Keys } from './keys';
import { editorProxyIn } from './transport';

/** Loading the libraries blocks, so it waits until the clients that were waiting for this process have been served. */
const WARM_UP_MS = 150;

runProgram('model', async (start) => {
  const joining: Promise<Peer> = joinBus(start, {
    provides: [
      implement(
        askModel,
        withWholeRequests((request, call) => client.ask(request, call)),
      ),
      implement(listEndpointModels, ({ endpoint }) => client.list(endpoint)),
      implement(giveKeys, (given) => keys.give(given)),
      implement(editorProxy, async (_, { caller }) => {
        if (caller.id !== 'shell') throw new LogosError('Forbidden', "A proxy's address may hold a password.");
        await keys.recalled;
        return editorProxyIn(keys);
      }),
    ],
  });
  const keys = new Keys(joining);
  const client = new ModelClient(workspaceOf(start.stateDir).home, keys, joining);
  await joining;
  setTimeout(() => void client.warmUp(), WARM_UP_MS);
});
