/** Commands for MCP: mount, unmount and consent bring servers in, and mcp serves the bus to other clients. */
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { type Command, InvalidArgumentError } from 'commander';
import { LogosError, toFailure } from '../../../router/base/errors';
import type { Peer } from '../../../router/peer/peer';
import { Rejection } from '../../../router/protocol/events';
import { supplies } from '../../../router/protocol/table';
import { allowMount, awaitMount } from '../../lib/client/mounts';
import { scriptOf } from '../../lib/client/runtime';
import { requirePerson } from '../../lib/config/environment';
import type { ServerInput } from '../../lib/config/servers/entry';
import { mountId } from '../../lib/config/servers/names';
import { nameAndSource } from '../../lib/config/servers/wording';
import { addMount, decideMount, listMounts, type Mount } from '../../lib/contracts/mounts';
import { quote } from '../../lib/text/escape';
import { withBus } from '../context';
import { confirm, Exit, isInteractive, literal, print, printJson, printTable, warn } from '../terminal';

type Pairs = Record<string, string>;

interface MountOptions {
  url?: string;
  env?: Pairs;
  header?: Pairs;
  replace?: boolean;
  trustReadOnlyHints?: boolean;
  json?: boolean;
}

export function mountCommands(program: Command): void {
  program
    .command('mount')
    .description('put an MCP server on the bus; with no name, list the servers')
    .usage('[options] [name] [-- command...]')
    .argument('[name]')
    .argument('[command...]')
    .option('--url <url>', 'the address of a server that speaks HTTP, in place of a command')
    .option('--env <NAME=VALUE>', 'a variable for the command', pairParser('='))
    .option('--header <NAME:VALUE>', 'a header for the URL', pairParser(':'))
    .option('--trust-read-only-hints', 'call the tools that it marks as read-only without asking')
    .option('--replace', 'take the place of the server that has this name')
    .option('--json', 'list as JSON')
    .action((name: string | undefined, command: string[], options: MountOptions) =>
      name === undefined ? withBus(({ peer }) => list(peer, options.json)) : mount(name, command, options),
    );
  program.command('unmount').description('take an MCP server off the bus').argument('<name>').action(unmount);
  program
    .command('consent')
    .description("allow one of the workspace's MCP servers to start, and give it its inputs")
    .argument('<name>')
    .action(consent);
  program
    .command('mcp')
    .description('serve the tools of the bus over MCP, on standard input and output')
    .action(() => void createRequire(__filename)(scriptOf(__dirname, 'mcp-serve')));
}

/** Warns about the servers that are configured but did not start. */
export async function warnAboutServers(peer: Peer): Promise<void> {
  for (const { state, message } of await peer.request(listMounts, {}))
    if (message && state !== 'declined') warn(message);
}

function pairParser(separator: string): (text: string, earlier?: Pairs) => Pairs {
  return (text, earlier) => {
    const at = text.indexOf(separator);
    if (at < 1) throw new InvalidArgumentError(`Write it as NAME${separator}VALUE.`);
    return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
  };
}

async function list(peer: Peer, json = false): Promise<void> {
  const mounts = await peer.request(listMounts, {});
  if (json) printJson(mounts.map(({ listing: _, ...rest }) => rest));
  else if (mounts.length === 0) print('No MCP server is listed. Add one with "logos mount NAME -- COMMAND".');
  else {
    const rows = mounts.map(({ name, state, source, line }) => [name && quote(name), state, `${source}:${line}`]);
    printTable([['SERVER', 'STATE', 'LISTED IN'], ...rows]);
    for (const { message } of mounts) if (message) print(`\n${message}`);
  }
}

async function mount(name: string, [command, ...args]: string[], options: MountOptions): Promise<void> {
  const { url, header: headers, replace, trustReadOnlyHints } = options;
  if ((command === undefined) === (url === undefined)) {
    throw new LogosError(
      'Usage',
      'Give a command or a URL: "logos mount NAME -- COMMAND", or "logos mount NAME --url URL".',
    );
  }
  requirePerson(process.env, 'mount an MCP server');
  // The command is looked up as this shell would, whoever started the bus.
  const env = { PATH: process.env.PATH ?? null, ...options.env };
  const entry = { command, args, cwd: process.cwd(), env, url, headers, trustReadOnlyHints };
  await withBus(async ({ peer }) => {
    const added = findMount(await peer.request(addMount, { name, entry, replace }).catch(printReceipt), name);
    try {
      report(peer, await start(peer, added));
    } catch (error) {
      if (added.listing) await peer.request(decideMount, { digest: added.listing.digest, allow: false });
      throw error;
    }
  });
}

function printReceipt(error: unknown): never {
  const receipt = Rejection.safeParse(toFailure(error).data).data;
  if (receipt) {
    const { capability, claimant, holder, reason } = receipt;
    print('The claim was rejected.');
    printTable([
      ['  capability', capability],
      ['  claimant', claimant.id],
      ['  holder', holder ? `${holder.id} (pid ${holder.pid})` : 'none'],
      ['  reason', reason],
      ['  time', new Date().toISOString()],
    ]);
  }
  throw error;
}

async function unmount(name: string): Promise<void> {
  requirePerson(process.env, 'unmount an MCP server');
  await withBus(async ({ peer }) => {
    const { id, listing, message = '' } = findMount(await peer.request(listMounts, {}), name);
    if (!listing) throw new LogosError('BadConfig', message);
    const leaving = peer.table.nodes.find((node) => node.id === id)?.instance;
    await peer.request(decideMount, { digest: listing.digest, allow: false });
    await peer.changed.until(
      () => !peer.table.nodes.some((node) => node.instance === leaving && node.presence !== 'lost'),
    );
    print(`${quote(name)} is off the bus.`);
  });
}

async function consent(name: string): Promise<void> {
  requirePerson(process.env, 'allow an MCP server to start');
  await withBus(async ({ peer }) => {
    const found = findMount(await peer.request(listMounts, {}), name);
    print([nameAndSource(found), ...(found.listing?.description ?? [])].join('\n  '));
    if (isInteractive() && !(await confirm('Allow it?'))) process.exitCode = Exit.failed;
    else report(peer, await start(peer, found));
  });
}

/** `name` may also be the id that a receipt gives. */
function findMount(mounts: Mount[], name: string): Mount {
  const found = mounts.find(({ id }) => id === name || id === mountId(name)) ?? mounts.find((it) => it.name === name);
  if (found) return found;
  const broken = mounts.find((it) => !it.name)?.message;
  throw new LogosError('NoProvider', `No MCP server is named ${quote(name)}. ${broken ?? '"logos mount" lists them.'}`);
}

async function start(peer: Peer, mount: Mount): Promise<Mount> {
  await allowMount(peer, mount, await readInputs(mount.listing?.inputs ?? []));
  return awaitMount(peer, mount);
}

function report({ table }: Peer, { id, name }: Mount): void {
  const tools = [...supplies(table).values()].filter(({ node }) => node.id === id).map((it) => it.capability.name);
  print(`${quote(name)} is on the bus, with ${tools.length > 0 ? tools.join(' ') : 'no tools'}`);
}

/** One line for each input, from a terminal or a pipe. What is typed is not shown. */
async function readInputs(inputs: ServerInput[]): Promise<Pairs> {
  if (inputs.length === 0) return {};
  const muted = new Writable({ write: (_chunk, _encoding, done) => done() });
  const reader = createInterface({ input: process.stdin, output: muted, terminal: process.stdin.isTTY });
  const lines = reader[Symbol.asyncIterator]();
  const values: Pairs = {};
  try {
    for (const input of inputs) {
      process.stderr.write(literal(`${input.description ?? input.id}${input.default ? ` [${input.default}]` : ''}: `));
      const line = await lines.next();
      process.stderr.write('\n');
      if (line.done)
        throw new LogosError('Failed', `No value came for ${quote(input.id)}. Type it, or pipe it in as a line.`);
      values[input.id] = line.value || (input.default ?? '');
    }
  } finally {
    reader.close();
  }
  return values;
}
