/** MCP servers for tests, and the ways to put them on a sandbox's bus. */
import { resolve } from 'node:path';
import { awaitMount } from '../../tools/lib/client/mounts';
import { addMount, listMounts } from '../../tools/lib/contracts/mounts';
import { ledgerOf, programPath } from './echo';
import { eventually, type Sandbox } from './sandbox';

/** The entry of `programs/mcp-server.cjs`. */
export const testServer = (box: Sandbox, ...args: string[]) => ({
  command: process.execPath,
  args: [programPath('mcp-server.cjs'), ...args],
  env: { LEDGER: ledgerOf(box) },
});

/** The variables through which the listing in a stored state's fixture finds the same server. */
export const serverVariables = (box: Sandbox) => ({
  SERVER: programPath('mcp-server.cjs'),
  SERVER_FOLDER: box.root,
  LEDGER: ledgerOf(box),
});

/** The entry of one of the protocol's reference servers. */
export const referenceServer = (name: string, ...args: string[]) => ({
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

export async function mount(box: Sandbox, name: string, entry: object, replace = false) {
  const { peer } = await box.bus();
  await peer.request(addMount, { name, entry, replace });
  await awaitMount(peer, { name });
  return peer;
}

export const mounts = async (box: Sandbox) => (await box.bus()).peer.request(listMounts, {});

export const receipts = (box: Sandbox) => box.events().filter(({ type }) => type === 'rejected');

/** Waits for the nth receipt with this reason, without asking the supervisor to read anything. */
export const receipt = (box: Sandbox, reason: string, nth = 1) =>
  eventually(() => receipts(box).filter((event) => event.reason === reason)[nth - 1], `receipt ${nth} for ${reason}`);

export async function textOf(box: Sandbox, name: string, args = {}) {
  const { peer } = await box.bus();
  return (await peer.call(name, args, { findTimeoutMs: 30_000 })).text;
}
