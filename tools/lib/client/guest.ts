/** How a program that Logos did not start joins the bus of a folder, which is started if it does not run. */
import { Peer, type PeerOptions } from '../../../router/peer/peer';
import { SESSION_VARIABLE } from '../config/environment';
import { logosHome } from '../config/home';
import { locateWorkspace } from '../workspace/workspace';
import { Bus } from './bus';

interface Guest {
  /** Begins the id of a caller's node. */
  name: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
}

type ToolClaim = Pick<PeerOptions, 'id' | 'provides' | 'requires' | 'onConflict'>;

function start({ name, cwd, env }: Guest): Promise<Bus> {
  return Bus.start({ name, workspace: locateWorkspace(cwd, logosHome(env)), runtime: __dirname, env });
}

async function rejoinAsTool(bus: Bus, claim: ToolClaim): Promise<Peer> {
  try {
    return await Peer.connect({ ...claim, stateDir: bus.workspace.stateDir, role: 'tool' });
  } finally {
    bus.close();
  }
}

export async function joinAsTool(guest: Guest, claim: ToolClaim): Promise<Peer> {
  return rejoinAsTool(await start(guest), claim);
}

/** An observer acts for the person. A command that a session runs does not, whatever environment it passes. */
export async function joinAsCaller(guest: Guest): Promise<Peer> {
  const bus = await start(guest);
  const inSession = process.env[SESSION_VARIABLE] || guest.env[SESSION_VARIABLE];
  return inSession ? rejoinAsTool(bus, { id: bus.peer.id }) : bus.peer;
}
