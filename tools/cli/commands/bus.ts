/** Commands for the bus itself: up, down, status, events and call. */

import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { LogosError } from '../../../router/base/errors';
import { follow } from '../../../router/journal/follow';
import { parseJson, parseLine, readLines, type Visit } from '../../../router/journal/lines';
import { BusEvent } from '../../../router/protocol/events';
import { RESTART_TIMEOUT_MS } from '../../../router/protocol/limits';
import { statePaths } from '../../../router/protocol/state-dir';
import { unmet } from '../../../router/protocol/table';
import { versionOf } from '../../../router/supervisor/program';
import { wants } from '../../lib/calls/context';
import { type Bus, stopBus } from '../../lib/client/bus';
import { isNewer } from '../../lib/client/runtime';
import { readConfig } from '../../lib/config/config';
import { requirePerson, withoutKeys } from '../../lib/config/environment';
import { mayCarryCalls } from '../../lib/contracts/supervisor';
import { ToolOutput } from '../../lib/transcript/output';
import type { Workspace } from '../../lib/workspace/workspace';
import { currentWorkspace, withBus, withBusIfUp } from '../context';
import { drained, Exit, print, printJson, printTable, stripColours } from '../terminal';
import { warnAboutServers } from './mount';

export function busCommands(program: Command): void {
  program.command('up').description('start the bus and wait until it is ready').action(up);
  program
    .command('down')
    .description('end all processes of the bus')
    .action(() => stopBus(currentWorkspace().stateDir));
  program
    .command('status')
    .description('list the router and the nodes')
    .option('--json')
    .action(({ json }: { json?: boolean }) => withBusIfUp((bus, workspace) => status(bus, workspace, json)));
  program.command('events').description('print the event stream').option('--follow').option('--json').action(events);
  program
    .command('call')
    .description('call one capability and print its result')
    .argument('<name>')
    .argument('[json]', 'its arguments', parseArguments, {})
    .action((name: string, args: unknown) => withBus((bus) => call(bus, name, args)));
}

async function up(): Promise<void> {
  const workspace = currentWorkspace();
  readConfig(workspace.home);
  await withBus(async ({ peer, runtime }) => {
    // A router of an older build is about to be replaced, and its address with it.
    const stays = (version: string): boolean => !isNewer(versionOf(runtime), version) || mayCarryCalls(peer.table);
    const stableUrl = (): string | false | undefined => peer.router && stays(peer.router.version) && peer.router.url;
    const url = await peer.changed.until(stableUrl, { timeoutMs: RESTART_TIMEOUT_MS });
    if (!url) throw new LogosError('NoRouter', 'The router did not come back. Run "logos up" again.');
    print(`The bus of ${workspace.root} is up at ${url}.`);
    return warnAboutServers(peer);
  }, workspace);
}

function status(bus: Bus | undefined, { stateDir, root }: Workspace, json = false): void {
  const table = bus?.peer.table;
  const router = bus?.peer.router ? { pid: bus.peer.router.pid, url: bus.peer.router.url } : null;
  const nodes = (table?.nodes ?? [])
    .filter(({ presence }) => presence !== 'lost')
    .map((node) => ({
      id: node.id,
      role: node.role,
      pid: node.pid,
      provides: node.provides.map(({ name }) => name),
      ...(table && node.requires.length > 0 && { waitsFor: unmet(table, node).map(({ name }) => name) }),
    }));
  if (json) printJson({ stateDir, router, nodes });
  else if (!router) print(`The bus of ${root} is down. Its state is in ${stateDir}.`);
  else {
    print(`Router at ${router.url} (pid ${router.pid}), state in ${stateDir}`);
    const offers = ({ provides, waitsFor }: (typeof nodes)[number]): string =>
      provides.join(' ') + (waitsFor?.length ? ` (waits for ${waitsFor.join(', ')})` : '');
    printTable([
      ['NODE', 'ROLE', 'PID', 'PROVIDES'],
      ...nodes.map((node) => [node.id, node.role, String(node.pid), offers(node)]),
    ]);
  }
}

async function events(options: { follow?: boolean; json?: boolean }): Promise<void> {
  const path = statePaths.events(currentWorkspace().stateDir);
  const visit: Visit = (text, { line }) => {
    const event = parseLine(BusEvent, text, line);
    if (options.json) print(text);
    else
      print(
        `${event.epoch}.${event.seq} ${new Date(event.at).toLocaleTimeString()} ${event.type} ${describeEvent(event)}`,
      );
  };
  if (options.follow) {
    if (!existsSync(path)) await withBus(() => undefined);
    await new Promise((_, failed) => follow(path, { visit, failed }));
  } else if (existsSync(path)) await readLines(path, visit, { durable: true, ready: drained });
}

function describeEvent(event: BusEvent): string {
  switch (event.type) {
    case 'epoch':
      return `router (pid ${event.pid})`;
    case 'online':
      return `${event.id} (pid ${event.node.pid}): ${event.node.provides.map(({ name }) => name).join(' ')}`;
    case 'offline':
      return `${event.id}: ${event.reason}`;
    case 'state':
      return `${event.id}: ${JSON.stringify(event.state)}`;
    case 'rejected':
      return `${event.claimant.id} (${event.reason}): ${event.message}`;
    default:
      return event.id;
  }
}

function parseArguments(text: string): unknown {
  const args = parseJson(text);
  if (args === undefined) throw new InvalidArgumentError(`It is not JSON. Write it like '{"path": "README.md"}'.`);
  return args;
}

async function call({ peer, env, workspace }: Bus, name: string, args: unknown): Promise<void> {
  const { capability } = await peer.find(name);
  requirePerson(env, 'call capabilities past its own approvals');
  const context = wants(capability, 'environment') ? { environment: withoutKeys(env, workspace.home) } : undefined;
  const interrupted = new AbortController();
  process.once('SIGINT', () => interrupted.abort());
  const value = await peer.call(name, args, { context, signal: interrupted.signal });
  const output = typeof value === 'string' ? { text: value } : ToolOutput.safeParse(value).data;
  if (output) print(stripColours(output.text).replace(/\n$/, ''));
  else printJson(value);
  if (output?.isError) process.exitCode = Exit.failed;
}
