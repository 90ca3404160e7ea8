/**
 * The harness process: `harness.js STATE_DIR SESSION`. It replays its session, does nothing until it is given a
 * command, and exits as soon as the session rests.
 */

import { LogosError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { implement } from '../../router/peer/tool';
import { crash, runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { type Command, harnessId, steering } from '../lib/contracts/session';
import { nextStep } from '../lib/transcript/recovery';
import { workspaceOf } from '../lib/workspace/workspace';
import { handleCommand } from './commands';
import { drive } from './loop';
import { postOwnership } from './ownership';
import { openTranscript, Session } from './session';

/** How long a harness waits for the command that it was started for. */
const UNCALLED_MS = 10_000;
const SIGN_OF_LIFE_MS = 250;

runProgram(
  ([id = '']) => harnessId(id),
  async (start) => {
    const [id = ''] = start.args;
    const workspace = workspaceOf(start.stateDir);
    let driving = false;
    let commands = 0;
    let leaving = false;

    const joining: Promise<Peer> = joinBus(start, {
      role: 'harness',
      onConflict: 'replace',
      provides: [implement(steering(id), (input, call) => receive(input.id, input.command, call))],
    });
    const opening = Promise.all([
      joining,
      openTranscript(workspace, id, (reason) => void joining.then((peer) => peer.alarm(reason))),
    ]).then(([peer, opened]) => new Session(id, { peer, workspace, runtime: start.runtime, env: process.env }, opened));
    // A transcript that cannot be opened is reported to whoever sends a command.
    opening.then(postOwnership, () => undefined);
    setTimeout(leaveIfDone, UNCALLED_MS);
    await joining;

    async function receive(commandId: string, command: Command, call: Call): Promise<{ seq: number }> {
      if (leaving) throw new LogosError('Unavailable', 'This harness is leaving.');
      const signOfLife = setInterval(() => call.progress('.'), SIGN_OF_LIFE_MS);
      commands++;
      try {
        const session = await opening;
        const { state } = session;
        const sets = command.type !== 'settings' && command.type !== 'undo';
        if (sets && !driving && nextStep(state).do !== 'rest') session.record({ type: 'takeover', pid: process.pid });
        // A message sent just after Stop belongs to the next turn.
        if (sets && command.type !== 'stop' && state.turn?.stopping) {
          work(session);
          await session.changed.until(() => !state.turn?.stopping);
        }
        try {
          await handleCommand(session, commandId, command);
        } finally {
          if (sets || (command.type === 'undo' && !state.turn)) work(session);
        }
        const { seq } = state;
        await session.synced();
        return { seq };
      } finally {
        clearInterval(signOfLife);
        commands--;
        setImmediate(leaveIfDone);
      }
    }

    function work(session: Session): void {
      if (driving) return;
      driving = true;
      drive(session).then(() => {
        driving = false;
        if (nextStep(session.state).do === 'rest') leaveIfDone();
        else work(session);
      }, crash);
    }

    function leaveIfDone(): void {
      if (driving || commands > 0 || leaving) return;
      leaving = true;
      const closed = opening.then(
        (session) => session.close(),
        () => undefined,
      );
      closed.then(async () => (await joining).leave()).catch(crash);
    }
  },
);
