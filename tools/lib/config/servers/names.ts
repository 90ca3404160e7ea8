/** Names for servers and their tools: legal, unique, and a function of nothing but the names that they were given. */
import { hashOf } from '../../../../router/journal/blobs';
import { TOOL_NAME } from '../../../../router/protocol/node';

const NODE_PREFIX = 'mcp:';
const MAX_TOOL_NAME = 64;
const MAX_SERVER_PART = 24;
const HASH_LENGTH = 8;

const sanitize = (name: string): string => name.replace(/[^\w-]+/g, '_');
const shortHash = (...parts: string[]): string => hashOf(JSON.stringify(parts)).slice(0, HASH_LENGTH);

export const isMountNode = (id: string): boolean => id.startsWith(NODE_PREFIX);

export function mountId(server: string): string {
  const plain = /^[\w.-]{1,48}$/.test(server);
  return NODE_PREFIX + (plain ? server : `${sanitize(server).slice(0, 48)}-${shortHash(server)}`);
}

/** Ids name files, and some file systems ignore case. */
export const nameKey = (name: string): string => mountId(name).toLowerCase();

/** The id that receipts give to a server whose name is held by a server from another file. */
export const rivalId = (server: string, source: string): string => `${mountId(server)}@${shortHash(source)}`;

/** `SERVER__TOOL` if every model provider accepts that and it is unambiguous. Otherwise a sanitized name with a hash. */
export function toolName(server: string, tool: string): string {
  const plain = `${server}__${tool}`;
  const unambiguous = plain.indexOf('__') === server.length;
  if (unambiguous && TOOL_NAME.test(plain)) return plain;
  const sanitized = `${sanitize(server).slice(0, MAX_SERVER_PART)}__${sanitize(tool)}`.replace(/^(?=[\d-])/, '_');
  return `${sanitized.slice(0, MAX_TOOL_NAME - HASH_LENGTH - 1)}_${shortHash(server, tool)}`;
}
