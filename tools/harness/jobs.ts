/** Tells the model of its background jobs that have ended since it last heard of them. */
import { within } from '../../router/base/signal';
import { supplies } from '../../router/protocol/table';
import { endedJobs } from '../lib/contracts/shell';
import { maskSecrets } from '../lib/secrets/mask';
import type { Session } from './session';

/** If the shell does not answer by then, the round goes ahead, and the news comes before a later one. */
const TIMEOUT_MS = 2000;

export async function noticeEndedJobs(session: Session): Promise<void> {
  const { state, peer, workspace, stopped } = session;
  if (!state.jobs?.length || !supplies(peer.table).has(endedJobs.name)) return;
  const abort = AbortSignal.any([stopped, AbortSignal.timeout(TIMEOUT_MS)]);
  const asked = peer.request(endedJobs, { ids: state.jobs }, { session: session.ref, signal: abort });
  const ended = await within(asked, { abort }).catch(() => undefined);
  for (const { id, text } of ended ?? [])
    session.record({ type: 'notice', kind: 'job', text: maskSecrets(workspace, text), endedJob: id });
}
