/** What every tool that changes files is made of: a proposal, which the session's queue checks and carries out. */
import { writing } from '../../router/peer/reversible';
import { parseInput, type Tool, type ToolSpec } from '../../router/peer/tool';
import { FOLLOWS } from '../lib/contracts/files';
import type { Services } from './parts';
import type { Proposal, Target } from './plan';
import { enqueue } from './queue';

interface WriteToolSpec<Input> extends ToolSpec<Input> {
  targets(input: Input): string[];
  propose(input: Input, target: (path: string) => Target): Proposal;
}

export function writeTool<Input>(parts: Services, spec: WriteToolSpec<Input>): Tool {
  const context = ['readSet', FOLLOWS, 'shardReads', 'budget'];
  return writing(
    parts.store,
    { ...spec, context },
    (args, call, intend) =>
      new Promise((resolve, reject) =>
        enqueue(parts, {
          name: spec.name,
          call,
          intend,
          targets: () => spec.targets(parseInput(spec, args)),
          propose: (target) => spec.propose(parseInput(spec, args), target),
          resolve,
          reject,
        }),
      ),
  );
}
