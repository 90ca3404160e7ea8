/** The HTTP server for the S-Bus routes. A request is authenticated before its body is read. */
import { randomInt } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from 'node:http';
import { hostname } from 'node:os';
import createRouter from 'find-my-way';
import { hasCode, LogosError, messageOf, toFailure } from '../../router/base/errors';
import { readStored, writeStored } from '../../router/base/stored';
import { type AccessRule, checkAccess, loopbackHosts, newToken } from '../../router/peer/access';
import { ShardAddress, shardPaths } from '../lib/client/shard-service';
import type { ShardSettings } from '../lib/config/shards';
import type { ResponseBody, Route } from './api';
import { ShardRejection, STATUS } from './rejection';
import { MAX_CONTENT_BYTES } from './rules';
import { STORE_UNAVAILABLE } from './store';

/** Room for the largest content with every character escaped. */
const MAX_BODY_BYTES = 8 * MAX_CONTENT_BYTES;
const TOO_LARGE = new ShardRejection(
  'DeltaTooLarge',
  `A request holds at most 4 MiB, and a shard ${MAX_CONTENT_BYTES} bytes.`,
);
/** For the bodies of all requests that are not yet answered. */
const MAX_HELD_BYTES = 16 * MAX_BODY_BYTES;
const TOO_BUSY = new LogosError(STORE_UNAVAILABLE, 'Requests of 64 MiB in all are waiting. Send this one again.');
/** A longer answer is sent as a Buffer, so that slow clients do not fill the JavaScript heap. */
const SHORT_ANSWER = 16 * 1024;
const SECRET_PREFIX = /^\/([0-9a-f]{48})\/*(?=\/|\?|$)/;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Below the ephemeral range, so that no outgoing connection takes our port during a restart. */
const PORTS = [20_000, 32_000] as const;
/** An agent may think for minutes between two requests on one connection. */
const KEEP_ALIVE_MS = 10 * 60_000;

/** The port and the secret are chosen once and stored, so the URL stays the same across restarts. */
export async function listenForAgents(stateDir: string, settings: ShardSettings, routes: Route[]): Promise<void> {
  const path = shardPaths.address(stateDir);
  const stored = readStored(path, ShardAddress);
  const token = stored?.token ?? newToken();
  const fixedPort = settings.port ?? stored?.port;
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  const { address, port } = await bind(server, settings.host, fixedPort).catch((error: unknown) => {
    const advice = 'Free that address, or set shards.host or shards.port in config.json.';
    throw new LogosError('Failed', `The shard service cannot listen (${messageOf(error)}). ${advice}`);
  });

  const isLoopback = address.startsWith('127.') || address === '::1';
  const host = address === '0.0.0.0' || address === '::' ? hostname() : isLoopback ? address : settings.host;
  writeStored(path, { format: 1, host, port, token });
  server.on('request', serve(routes, { token, hosts: isLoopback ? loopbackHosts(port, address) : undefined }));
}

async function bind(server: Server, host: string, fixedPort?: number): Promise<{ address: string; port: number }> {
  const { address } = await lookup(host);
  for (;;) {
    const port = fixedPort ?? randomInt(...PORTS);
    try {
      await once(server.listen(port, address), 'listening');
      return { address, port };
    } catch (error) {
      if (fixedPort !== undefined || !hasCode(error, 'EADDRINUSE')) throw error;
    }
  }
}

function serve(routes: Route[], gate: AccessRule): RequestListener {
  const router = createRouter({
    defaultRoute(request, response) {
      const allow = routes.find(({ method }) => router.find(method, request.url ?? '/'))?.method;
      if (allow) {
        send(response.setHeader('allow', allow), new ShardRejection('MethodNotAllowed', `Use ${allow} here.`));
      } else {
        const known = routes.map(({ method, path }) => `${method} ${path.replace('*', 'KEY')}`);
        send(response, new ShardRejection('NotFound', `There is no such route. The routes are ${known.join(', ')}.`));
      }
    },
    onBadUrl: (_path, _request, response) =>
      send(response, new ShardRejection('BadRequest', 'The path is not percent-encoded UTF-8.')),
  });

  let heldInAll = 0;
  for (const { method, path, status, answer } of routes) {
    router.on(method, path, async (request, response, params, _store, query) => {
      let held = 0;
      const hold = (bytes: number): boolean => {
        held += bytes;
        heldInAll += bytes;
        return heldInAll <= MAX_HELD_BYTES;
      };
      try {
        const input = method === 'GET' ? query : await readBody(request, hold);
        send(response, input instanceof ShardRejection ? input : await answer(input, params['*'] ?? ''), status);
      } catch (error) {
        const { code, message } = toFailure(error);
        if (code === STORE_UNAVAILABLE) response.setHeader('retry-after', '1');
        send(response, { error: code, detail: message }, code === STORE_UNAVAILABLE ? 503 : 500);
      } finally {
        heldInAll -= held;
      }
    });
  }

  return (request, response) => {
    const { headers, url = '/' } = request;
    const [prefix = '', secret] = SECRET_PREFIX.exec(url) ?? [];
    const refused = checkAccess(headers, gate, secret);
    if (refused) {
      const [status, reason] = refused;
      send(
        response.setHeader('connection', 'close'),
        new ShardRejection(status === 401 ? 'Unauthorized' : 'Forbidden', reason),
      );
      return;
    }
    request.url = url.slice(prefix.length) || '/';
    router.lookup(request, response);
  };
}

/** The JSON of a body, or a refusal. What follows a limit is dropped, so that its sender can read the answer. */
function readBody(request: IncomingMessage, hold: (bytes: number) => boolean): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const take = (chunk: Buffer): void => {
      bytes += chunk.length;
      chunks.push(chunk);
      if (bytes <= MAX_BODY_BYTES && hold(chunk.length)) return;
      request.off('data', take).off('end', parse);
      chunks.length = 0;
      if (bytes > MAX_BODY_BYTES) resolve(TOO_LARGE);
      else reject(TOO_BUSY);
    };
    const parse = (): void => {
      try {
        resolve(JSON.parse(utf8.decode(Buffer.concat(chunks.splice(0)))));
      } catch (error) {
        resolve(new ShardRejection('BadRequest', `The body is not JSON in UTF-8: ${messageOf(error)}.`));
      }
    };
    request.on('data', take).on('end', parse).on('error', reject);
  });
}

function send(response: ServerResponse, answer: ResponseBody, status = 200): void {
  const isText = typeof answer === 'string';
  const text = isText ? answer : JSON.stringify(answer);
  const body = text.length > SHORT_ANSWER ? Buffer.from(text) : text;
  response
    .writeHead(answer instanceof ShardRejection ? STATUS[answer.error] : status, {
      'content-type': isText ? 'text/plain; version=0.0.4' : 'application/json',
      'content-length': Buffer.byteLength(body),
    })
    .end(body);
}
