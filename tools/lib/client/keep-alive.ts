/** Starts the supervisor, and lets every other process bring it back, so that its own death harms nothing. */

import type { Dispose } from '../../../router/base/signal';
import type { Peer } from '../../../router/peer/peer';
import { ROUTER } from '../../../router/protocol/node';
import { livingNode } from '../../../router/protocol/table';
import { endProcess, isRunning, launch } from '../../../router/supervisor/processes';
import { BUILT_IN, SUPERVISOR } from '../contracts/supervisor';
import { currentBuild, scriptOf } from './runtime';

/** Each process waits a random time up to this, so that the first one's supervisor is usually seen by the others. */
const JITTER_MS = 400;
const RECHECK_MS = 1000;

export function ensureSupervisor(stateDir: string, env: NodeJS.ProcessEnv): void {
  const build = currentBuild(stateDir);
  if (!build || isRunning(stateDir, SUPERVISOR)) return;
  const start = (id: string, args?: string[]): void =>
    void launch({ stateDir, id, script: scriptOf(build.runtime, id), args, env }).on('error', console.error);
  // A cold bus starts all at once, and the supervisor is told which programs to adopt.
  const cold = isRunning(stateDir, ROUTER) ? [] : [ROUTER, ...BUILT_IN].filter((id) => !isRunning(stateDir, id));
  for (const id of cold) start(id);
  start(SUPERVISOR, cold);
}

export function keepSupervisorAlive(peer: Peer, stateDir: string, env: NodeJS.ProcessEnv): Dispose {
  let timer: NodeJS.Timeout | undefined;
  const missing = (): boolean => !peer.router || livingNode(peer.table, SUPERVISOR)?.presence !== 'online';
  const watch = (afterMs: number): void => {
    if (timer || !missing()) return;
    timer = setTimeout(
      () => {
        timer = undefined;
        if (!missing() || !currentBuild(stateDir)) return;
        try {
          ensureSupervisor(stateDir, env);
        } catch (error) {
          console.error('The supervisor could not be started:', error);
        }
        watch(RECHECK_MS);
      },
      afterMs + Math.random() * JITTER_MS,
    ).unref();
  };
  const stops = [
    peer.changed.on(() => watch(0)),
    // Not left to the supervisor, which may be hung too: its successor would adopt the process and wait for it.
    peer.onHung(({ id, pid }) => id !== ROUTER && void endProcess(stateDir, id, 0, pid)),
  ];
  watch(RECHECK_MS);
  return () => {
    clearTimeout(timer);
    for (const stop of stops) stop();
  };
}
