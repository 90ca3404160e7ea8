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

/** On a full disk a command waits until it can be stored. This prints the reason, so the wait is explained. */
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

/** Passes undefined if the bus does not run, and does not start it. */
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
