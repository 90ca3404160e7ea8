/** How a program of Logos joins its bus. It ends when its peer does. */
import { Peer, type PeerOptions } from '../../../router/peer/peer';
import { crash, type ProgramStart } from '../../../router/supervisor/program';
import { keepSupervisorAlive } from './keep-alive';

interface JoinOptions extends Partial<Omit<PeerOptions, 'stateDir' | 'id' | 'version'>> {
  /** Runs once the peer has left, before the process exits. */
  beforeExit?(): Promise<void>;
}

export async function joinBus({ id, stateDir, version }: ProgramStart, options: JoinOptions): Promise<Peer> {
  const peer = await Peer.connect({
    stateDir,
    id,
    version,
    role: 'tool',
    onConflict: 'wait',
    connectTimeoutMs: 60_000,
    ...options,
  });
  keepSupervisorAlive(peer, stateDir, process.env);
  void peer.ended.then(async (cause) => {
    if (cause) crash(cause);
    await options.beforeExit?.();
    process.exit(0);
  });
  return peer;
}
