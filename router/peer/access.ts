/**
 * Who may use a listener: a program that knows its token, and no web page. Tokens are kept in owner-only files, never
 * in the table or the event stream.
 */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { join } from 'node:path';
import { replaceFile } from '../base/stored';
import { statePaths } from '../protocol/state-dir';
import { isAlive } from '../supervisor/processes';

export interface AccessRule {
  token: string;
  /** The values of `Host` that it answers to. Without them any will do, as for a listener that is open to a network. */
  hosts?: string[];
}

export const newToken = (): string => randomBytes(24).toString('hex');

export function loopbackHosts(port: number, address = '127.0.0.1'): string[] {
  return [address.includes(':') ? `[${address}]` : address, 'localhost'].map((name) => `${name}:${port}`);
}

/** Every token has the same length, so only its content needs a comparison in constant time. */
function isToken(given: string | undefined, token: string): boolean {
  const bytes = Buffer.from(given ?? '');
  return bytes.length === token.length && timingSafeEqual(bytes, Buffer.from(token));
}

/** The status and the reason to reject a request with. `secret` is a token that came other than in a header. */
export function checkAccess(
  headers: IncomingHttpHeaders,
  rule: AccessRule,
  secret?: string,
): [401 | 403, string] | undefined {
  const { origin, host = '', authorization = '' } = headers;
  const { token, hosts } = rule;
  if (origin !== undefined) return [403, 'Web pages may not connect here. Send no Origin header.'];
  if (hosts && !hosts.includes(host)) return [403, `The Host must be ${hosts[0]}.`];
  if (isToken(secret, token) || isToken(/^Bearer (.*)/i.exec(authorization)?.[1], token)) return undefined;
  return [401, 'Send "Authorization: Bearer TOKEN".'];
}

const tokenPath = (stateDir: string, pid: number, port: number): string =>
  join(statePaths.tokens(stateDir), `${pid}-${port}`);

/** Stores this process's token, deletes those of dead processes, and returns the way to remove it. */
export function storeToken(stateDir: string, port: number, token: string): () => void {
  const path = tokenPath(stateDir, process.pid, port);
  replaceFile(path, token, { cache: true });
  const folder = statePaths.tokens(stateDir);
  for (const name of readdirSync(folder)) {
    if (!isAlive(Number.parseInt(name, 10))) rmSync(join(folder, name), { force: true });
  }
  return () => rmSync(path, { force: true });
}

export const hasToken = (stateDir: string, port: number): boolean => existsSync(tokenPath(stateDir, process.pid, port));

export function readToken(stateDir: string, pid: number, port: number): string {
  return readFileSync(tokenPath(stateDir, pid, port), 'utf8');
}
