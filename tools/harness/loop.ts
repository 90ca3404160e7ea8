/** The agent loop. It does whatever the transcript says comes next, until nothing is left to do. */
import { existsSync } from 'node:fs';
import { messageOf } from '../../router/base/errors';
import { nextStep } from '../lib/transcript/recovery';
import { collectCalls, startCalls } from './calls';
import { collectReply } from './reply';
import { prepareRequest } from './request';
import type { Session } from './session';

export async function runLoop(session: Session): Promise<void> {
  const { state } = session;
  for (let step = nextStep(state); step.do !== 'idle'; step = nextStep(state)) {
    if ((step.do === 'request' || step.do === 'start') && pauseIfRootIsGone(session)) continue;
    switch (step.do) {
      case 'request':
        await request(session, step.notBefore);
        break;
      case 'reply':
        await collectReply(session, step.request);
        break;
      case 'start':
        await startCalls(session, step.calls);
        break;
      case 'collect':
        await collectCalls(session, step.calls);
        break;
      case 'wait':
        await session.changed.until(() => nextStep(state).do !== 'wait');
        break;
      case 'record':
        session.record(step.draft);
        break;
    }
  }
}

/** Asks the person, so that nothing is spent on a folder that is not there, and no call creates it again. */
function pauseIfRootIsGone(session: Session): boolean {
  const { root = session.workspace.root } = session.ref;
  const { turn } = session.state;
  if (!turn || turn.stopping || existsSync(root)) return false;
  const reason = `The folder ${root} has been moved or deleted. Put it back, or run "logos attach" in its new place. Continue?`;
  session.record({ type: 'ask', kind: 'limit', reason });
  return true;
}

async function request(session: Session, notBefore = 0): Promise<void> {
  const { state } = session;
  const { model } = state.settings;
  // The wait was asked for by one provider, so a change of model ends it.
  const timeoutMs = notBefore - Date.now();
  if (timeoutMs > 0)
    await session.changed.until(() => state.settings.model !== model, { abort: session.stopped, timeoutMs });
  try {
    await prepareRequest(session);
  } catch (error) {
    session.record({ type: 'end', outcome: 'failed', error: messageOf(error) });
  }
}
