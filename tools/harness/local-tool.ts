/** A tool that the harness runs itself. It may be run again after a crash, so it must be safe to repeat. */
import { type Awaitable, describe, parseInput, type ToolSpec } from '../../router/peer/tool';
import type { DraftOf } from '../lib/transcript/entries';
import type { ToolSchema } from '../lib/transcript/messages';
import type { OpenCall } from '../lib/transcript/state';
import type { Session } from './session';
import type { Surroundings } from './system-prompt';

/** A result, or a question for the person, after whose yes the tool is run again. */
export type LocalOutcome = Omit<DraftOf<'result'>, 'type' | 'call'> | { ask: Omit<DraftOf<'ask'>, 'type' | 'call'> };

interface LocalSpec<Input> extends ToolSpec<Input> {
  /** Whether this session is offered it. All are, unless this is given. */
  offered?(session: Session, surroundings: Surroundings): boolean;
  /** It takes long, so it is recorded as dispatched, and is run even after Stop to wind up what it began. */
  lasting?: boolean;
  run(input: Input, session: Session, call: OpenCall): Awaitable<LocalOutcome>;
}

export interface LocalTool {
  name: string;
  schema(): ToolSchema;
  lasting: boolean;
  offered(session: Session, surroundings: Surroundings): boolean;
  run(session: Session, call: OpenCall): Awaitable<LocalOutcome>;
}

export function localTool<Input>(spec: LocalSpec<Input>): LocalTool {
  let schema: ToolSchema | undefined;
  return {
    name: spec.name,
    lasting: spec.lasting ?? false,
    schema: () => {
      schema ??= { name: spec.name, description: spec.description, input: describe(spec, 'read').capability.input };
      return schema;
    },
    offered: spec.offered ?? (() => true),
    run: (session, call) => spec.run(parseInput(spec, call.args), session, call),
  };
}
