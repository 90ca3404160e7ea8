/** A tool that the harness runs itself. It may be run again after a crash, so it must be safe to repeat. */
import { type Awaitable, describe, parseInput, type ToolSpec } from '../../router/peer/tool';
import type { Capability } from '../../router/protocol/node';
import type { DraftOf } from '../lib/transcript/entries';
import type { ToolOutput } from '../lib/transcript/output';
import type { OpenCall } from '../lib/transcript/state';
import type { Session } from './session';
import type { ProjectInfo } from './system-prompt';

/** A result, or a question for the person, after whose yes the tool is run again. */
type LocalOutcome =
  (ToolOutput & Pick<DraftOf<'result'>, 'todos' | 'unfinished'>) | { ask: Omit<DraftOf<'ask'>, 'type' | 'call'> };

interface LocalSpec<Input> extends ToolSpec<Input> {
  /** Whether this session is offered it. All are, unless this is given. */
  offered?(session: Session, project: ProjectInfo): boolean;
  /** It is recorded as dispatched, and is run even after Stop, to wind up what it began. */
  longRunning?: boolean;
  run(input: Input, session: Session, call: OpenCall): Awaitable<LocalOutcome>;
}

export interface LocalTool {
  name: string;
  capability(): Capability;
  longRunning: boolean;
  offered(session: Session, project: ProjectInfo): boolean;
  run(session: Session, call: OpenCall): Awaitable<LocalOutcome>;
}

export function localTool<Input>(spec: LocalSpec<Input>): LocalTool {
  let capability: Capability | undefined;
  return {
    name: spec.name,
    longRunning: spec.longRunning ?? false,
    capability: () => (capability ??= describe(spec, 'read').capability),
    offered: spec.offered ?? (() => true),
    run: (session, call) => spec.run(parseInput(spec, call.args), session, call),
  };
}
