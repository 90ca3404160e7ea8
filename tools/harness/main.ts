/**
 * The harness process: `harness.js STATE_DIR SESSION`. It replays its session, does nothing until it is given a
 * command, and exits as soon as the session is idle.
 */

import { LogosError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { implement } from '../../router/peer/tool';
import { crash, runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { type Command, harnessId, steering } from '../lib/contracts/session';
import { ownedBy, postClaim } from '../lib/sessions/owners';
import { nextStep } from '../lib/transcript/recovery';
import { workspaceOf } from '../lib/workspace/workspace';
import { handleCommand } from './commands';
import { runLoop } from './loop';
import { openTranscript, Session } from './session';

/** How long a harness waits for the command that it was started for. */
const FIRST_COMMAND_TIMEOUT_MS = 10_000;
const HEARTBEAT_MS = 250;

runProgram(
  ([id = '']) => harnessId(id),
  async (start) => {
    const [id = ''] = start.args;
    const workspace = workspaceOf(start.stateDir);
    let inCharge = false;
    let looping = false;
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
    opening.then(publishOwnership, () => undefined);
    setTimeout(exitIfIdle, FIRST_COMMAND_TIMEOUT_MS);
    await joining;

    async function receive(commandId: string, command: Command, call: Call): Promise<{ seq: number }> {
      if (leaving) throw new LogosError('Unavailable', 'This harness is leaving.');
      const heartbeat = setInterval(() => call.progress('.'), HEARTBEAT_MS);
      commands++;
      try {
        const session = await opening;
        const { state } = session;
        const continuesWork = command.type !== 'settings' && command.type !== 'undo' && command.type !== 'withdraw';
        // Only the first command can find a predecessor's work. A second may arrive before the loop has started.
        if (continuesWork && !inCharge && !looping && nextStep(state).do !== 'idle')
          session.record({ type: 'takeover', pid: process.pid });
        inCharge ||= continuesWork;
        // A message sent just after Stop belongs to the next turn.
        if (continuesWork && command.type !== 'stop' && state.turn?.stopping) {
          startLoop(session);
          await session.changed.until(() => !state.turn?.stopping);
        }
        try {
          await handleCommand(session, commandId, command);
        } finally {
          if (continuesWork || (command.type === 'undo' && !state.turn)) startLoop(session);
        }
        const { seq } = state;
        await session.synced();
        return { seq };
      } finally {
        clearInterval(heartbeat);
        commands--;
        setImmediate(exitIfIdle);
      }
    }

    function startLoop(session: Session): void {
      if (looping) return;
      looping = true;
      runLoop(session).then(() => {
        looping = false;
        if (nextStep(session.state).do === 'idle') exitIfIdle();
        else startLoop(session);
      }, crash);
    }

    function exitIfIdle(): void {
      if (looping || commands > 0 || leaving) return;
      leaving = true;
      const closed = opening.then(
        (session) => session.close(),
        () => undefined,
      );
      closed.then(async () => (await joining).leave()).catch(crash);
    }
  },
);

/** Keeps the session's claim on its paths posted for as long as its turn is open. */
function publishOwnership(session: Session): void {
  let posted = ownedBy(session.state);
  postClaim(session.workspace, session.id, posted);
  session.changed.on(() => {
    const owns = ownedBy(session.state);
    if (owns !== posted) postClaim(session.workspace, session.id, owns);
    posted = owns;
  });
}
