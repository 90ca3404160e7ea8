/** The workspace of the current folder, and its bus. */
import { InvalidArgumentError } from 'commander';
import { Bus, type BusOptions } from '../lib/client/bus';
import { logosHome } from '../lib/config/home';
import { locateWorkspace, type Workspace } from '../lib/workspace/workspace';
import { warn } from './terminal';

export const currentWorkspace = (): Workspace => locateWorkspace(process.cwd(), logosHome(process.env));

const options = (workspace: Workspace): BusOptions => ({
  name: 'cli',
  workspace,
  runtime: __dirname,
  env: process.env,
});

/** A command is answered only once it is stored, so on a full disk it waits. This says why. */
function reportAlarm({ peer }: Bus): void {
  void peer.changed.until(() => Object.values(peer.vitals.alarms)[0]).then((alarm) => alarm && warn(alarm));
}

/** Starts the bus if it does not run. */
export async function withBus<T>(
  use: (bus: Bus) => Promise<T> | T,
  workspace: Workspace = currentWorkspace(),
): Promise<T> {
  const bus = await Bus.start(options(workspace));
  reportAlarm(bus);
  try {
    return await use(bus);
  } finally {
    await bus.peer.leave();
  }
}

/** Starts nothing. */
export async function withBusIfUp<T>(use: (bus: Bus | undefined, workspace: Workspace) => Promise<T> | T): Promise<T> {
  const workspace = currentWorkspace();
  const bus = await Bus.join(options(workspace));
  if (bus) reportAlarm(bus);
  try {
    return await use(bus, workspace);
  } finally {
    bus?.close();
  }
}

export function parseSeq(text: string): number {
  if (!/^\d{1,15}$/.test(text))
    throw new InvalidArgumentError('Give the number of an entry, as "logos show" prints it.');
  return Number(text);
}
