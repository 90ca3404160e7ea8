/** The ways to reach a server: a child process, or HTTP. */
import { existsSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { LogosError } from '../../router/base/errors';
import { killWindowsTree } from '../../router/supervisor/processes';
import { canonicalEnvName, SESSION_VARIABLE, withoutKeys } from '../lib/config/environment';
import { readText } from '../lib/config/jsonc';
import { dispatcherFor } from '../lib/config/proxy';
import type { Server, ServerLaunch } from '../lib/config/servers/entry';
import type { ServerLog } from './log';
import { boundedFetch } from './message-size';
import { StdioTransport } from './stdio';
import { tetherChildren } from './tether';

export interface Dialer {
  /** A remote server is dialled again when its link fails. A local one takes its node with it. */
  remote: boolean;
  dial(): Transport;
  /** Ends whatever the server has left behind. */
  finish(): void;
}

interface NodeContext {
  id: string;
  home: string;
  log: ServerLog;
}

type Stdio = Extract<Server['transport'], { type: 'stdio' }>;

export function transportFor(
  { server: { transport }, proxy }: ServerLaunch,
  context: NodeContext,
): Dialer | Promise<Dialer> {
  return transport.type === 'stdio' ? local(transport, context) : remote(transport, proxy);
}

function local(server: Stdio, context: NodeContext): Dialer {
  const { command, args, cwd } = server;
  if (!existsSync(cwd)) throw new LogosError('BadConfig', `The folder ${cwd} does not exist. Correct "cwd".`);
  const env = environment(server, context);
  const tether = tetherChildren();
  let child: StdioTransport | undefined;
  return {
    remote: false,
    dial() {
      child = new StdioTransport({ command, args, cwd, env }, context.log);
      return child;
    },
    finish() {
      if (process.platform === 'win32' && child?.pid) killWindowsTree(child.pid);
      tether.release();
    },
  };
}

function environment({ env, envFile }: Stdio, { id, home }: NodeContext): Record<string, string> {
  const text = envFile ? readText(envFile) : '';
  if (text === undefined)
    throw new LogosError('BadConfig', `${envFile} does not exist. Create it, or correct "envFile".`);
  // A server has no more of the person's rights than a session's command has.
  const all = { ...withoutKeys({ ...process.env, ...parseEnv(text) }, home), ...env, [SESSION_VARIABLE]: id };
  return Object.fromEntries(
    Object.entries(all).flatMap(([name, value]) =>
      typeof value === 'string' ? [[canonicalEnvName(name), value]] : [],
    ),
  );
}

async function remote(
  { type, url, headers }: Exclude<Server['transport'], Stdio>,
  proxy: ServerLaunch['proxy'] = {},
): Promise<Dialer> {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new LogosError('BadConfig', 'The "url" of the server must begin with http:// or https://. Correct it.');
  }
  // Node's own dispatcher knows no proxy, and gives up after 300 s of silence whatever the server's deadline is.
  const { setGlobalDispatcher } = await import('undici');
  setGlobalDispatcher(await dispatcherFor(url, proxy, process.env));
  const Kind = type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
  return {
    remote: true,
    dial: () => new Kind(new URL(url), { requestInit: { headers }, fetch: boundedFetch }),
    finish: () => undefined,
  };
}
