/** Resumes stalled sessions unasked, if the person has turned that on. It gives up on one that gets no further. */
import type { Client } from '../lib/client/bus';
import { readConfigOrDefaults } from '../lib/config/config';
import { sessionOfNode } from '../lib/contracts/session';
import { listSessions } from '../lib/sessions/list';
import { loadSession } from '../lib/sessions/load';
import { steer } from '../lib/sessions/steer';

const TRIES = 3;

export function resumeAutomatically(client: Client): void {
  const { peer, workspace } = client;
  const attempts = new Map<string, { progress: string; count: number }>();
  const enabled = (): boolean => readConfigOrDefaults(workspace.home).autoResume;

  async function resume(id: string): Promise<void> {
    const { state } = await loadSession(workspace, id);
    if (!state.turn && state.calls.length === 0) return;
    const progress = `${state.chain} ${state.calls.filter(({ result }) => result).length}`;
    const earlier = attempts.get(id);
    const count = earlier?.progress === progress ? earlier.count + 1 : 1;
    attempts.set(id, { progress, count });
    if (count <= TRIES) await steer(client, id, { type: 'resume', automatic: true });
    else console.error(`Session ${id} keeps stalling at the same point, so it now waits for Resume.`);
  }

  async function resumeAll(): Promise<void> {
    const stalled = (await listSessions(workspace, peer)).filter(({ state }) => state === 'stalled');
    await Promise.all(stalled.map(({ id }) => resume(id)));
  }

  peer.onEvent((event) => {
    const id = event.type === 'offline' ? sessionOfNode(event.id) : undefined;
    if (event.type !== 'offline' || !id) return;
    if (event.reason === 'left') attempts.delete(id);
    else if (enabled()) resume(id).catch(console.error);
  });
  if (enabled()) resumeAll().catch(console.error);
}
