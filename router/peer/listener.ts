/** A loopback listener with a token of its own. It checks the token before it reads a frame. */
import { once } from 'node:events';
import { createServer, type Server, STATUS_CODES } from 'node:http';
import { WebSocketServer } from 'ws';
import { LogosError } from '../base/errors';
import { MAX_FRAME_BYTES } from '../protocol/limits';
import { Caller } from '../protocol/node';
import { checkAccess, loopbackHosts, newToken } from './access';
import { Link, type LinkHandlers, NODE_HEADER, ROLE_HEADER } from './link';

export interface Listener {
  port: number;
  token: string;
  close(): void;
}

export const loopbackUrl = (port: number): string => `ws://127.0.0.1:${port}`;

function portOf(server: Server): number {
  const address = server.address();
  if (typeof address !== 'object' || !address) throw new LogosError('Failed', 'The listener has no port.');
  return address.port;
}

/** A connection that does not say who it is gets the rights of a tool, which are the fewest. */
const ANONYMOUS: Caller = { id: 'anonymous', role: 'tool' };

/** Takes the first of `preferred` that is free, or else any port. */
async function bind(server: Server, preferred: number[]): Promise<void> {
  const take = (port: number): Promise<unknown> => once(server.listen(port, '127.0.0.1'), 'listening');
  for (const port of preferred) if (await take(port).catch(() => false)) return;
  await take(0);
}

export async function listen(
  accept: (link: Link, caller: Caller) => LinkHandlers,
  ports: number[] = [],
): Promise<Listener> {
  const token = newToken();
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  const server = createServer((request, response) => {
    const [status, reason] = checkAccess(request.headers, access) ?? [
      426,
      'This is a Logos bus. Connect with a WebSocket.',
    ];
    response.writeHead(status, { 'content-type': 'text/plain' }).end(reason);
  });
  await bind(server, ports);
  const port = portOf(server);
  const access = { token, hosts: loopbackHosts(port) };

  server.on('upgrade', (request, stream, head) => {
    const refused = checkAccess(request.headers, access);
    if (refused) {
      const [status, reason] = refused;
      stream.on('error', () => stream.destroy());
      const headers = `Connection: close\r\nContent-Type: text/plain\r\nContent-Length: ${reason.length}`;
      stream.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${reason}`, () => stream.destroy());
      return;
    }
    const caller = Caller.safeParse({ id: request.headers[NODE_HEADER], role: request.headers[ROLE_HEADER] });
    sockets.handleUpgrade(request, stream, head, (socket) => {
      new Link(socket, stream, (link) => accept(link, caller.data ?? ANONYMOUS));
    });
  });

  return {
    port,
    token,
    close(): void {
      server.close();
      for (const socket of sockets.clients) socket.terminate();
    },
  };
}
