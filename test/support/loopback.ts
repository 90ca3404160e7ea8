import { once } from 'node:events';
import type { Server } from 'node:http';

/** Resolves with the server's origin. */
export async function listenOnLoopback(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
