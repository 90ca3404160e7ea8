/** The supervisor process: `supervisor.js STATE_DIR [LAUNCHED…]`. */
import { isDeepStrictEqual } from 'node:util';
import { Peer } from '../../router/peer/peer';
import { implement } from '../../router/peer/tool';
import type { JsonObject } from '../../router/protocol/node';
import { crash, runProgram } from '../../router/supervisor/program';
import { stopBus } from '../lib/client/bus';
import { currentBuild, removeOldBuilds } from '../lib/client/runtime';
import { isMountNode } from '../lib/config/servers/names';
import {
  keepSecrets,
  recallSecrets,
  restartProgram,
  SUPERVISOR,
  startProgram,
  stopProgram,
} from '../lib/contracts/supervisor';
import { workspaceOf } from '../lib/workspace/workspace';
import { resumeAutomatically } from './auto-resume';
import { whenIdle, whenOrphaned } from './idle';
import { Mounts } from './mounts/mounts';
import { mountServices } from './mounts/services';
import { Programs } from './programs';

const TIDY_AFTER_MS = 1000;

runProgram(SUPERVISOR, async (start) => {
  const { stateDir, version, runtime } = start;
  if (currentBuild(stateDir)?.version !== version) process.exit(0);
  const workspace = workspaceOf(stateDir);
  const programs = new Programs(start);
  const mounts = new Mounts(workspace, programs);
  const secrets = new Map<string, Record<string, string>>();
  const currentState = (): JsonObject => ({
    programs: programs.supervisor.statuses().filter(({ state }) => state !== 'running'),
    startable: programs.startable(),
    starting: mounts.starting(),
    servers: mounts.listed() ?? null,
  });
  let published = currentState();

  const peer = await Peer.connect({
    stateDir,
    id: SUPERVISOR,
    role: 'tool',
    version,
    onConflict: 'replace',
    state: published,
    provides: [
      // Only `mounts` may start an MCP server, since it alone knows what the person has allowed.
      implement(startProgram, (spec) => (isMountNode(spec.id) ? mounts.restart(spec.id) : programs.add(spec))),
      implement(stopProgram, ({ id }) => programs.stop(id)),
      implement(restartProgram, ({ id }) => (isMountNode(id) ? mounts.restart(id) : programs.restart(id))),
      implement(keepSecrets, (values, { caller }) => {
        secrets.set(caller.id, values);
        if (caller.id === 'model') mounts.followProxy(values);
      }),
      implement(recallSecrets, (_, { caller }) => secrets.get(caller.id) ?? {}),
      ...mountServices(workspace, mounts),
    ],
  });
  void peer.ended.then((cause) => (cause ? crash(cause) : process.exit(0)));

  const publish = (): void => {
    const state = currentState();
    if (!isDeepStrictEqual(state, published)) peer.publish(state);
    published = state;
  };
  programs.supervisor.changed.on(publish);
  mounts.changed.on(publish);
  mounts.watch(peer);
  programs.watch(peer);

  resumeAutomatically({ peer, workspace, runtime, env: process.env });
  setTimeout(() => removeOldBuilds(workspace.home).catch(console.error), TIDY_AFTER_MS);
  const shutDown = (): void => {
    for (const { id } of programs.supervisor.statuses()) programs.supervisor.forget(id);
    void stopBus(stateDir).then(() => process.exit(0));
  };
  whenIdle(peer, workspace, shutDown);
  whenOrphaned(peer, workspace, shutDown);
});
