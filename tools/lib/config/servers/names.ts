/** Names for servers and their tools: legal, unique, and a function of nothing but the names that they were given. */
import { hashOf } from '../../../../router/journal/blobs';
import { TOOL_NAME } from '../../../../router/protocol/node';

const NODE_PREFIX = 'mcp:';
const MAX_TOOL_NAME = 64;
const MAX_SERVER_PART = 24;
const MARK_LENGTH = 8;

const legal = (name: string): string => name.replace(/[^\w-]+/g, '_');
const mark = (...parts: string[]): string => hashOf(JSON.stringify(parts)).slice(0, MARK_LENGTH);

export const isMountNode = (id: string): boolean => id.startsWith(NODE_PREFIX);

export function mountId(server: string): string {
  const plain = /^[\w.-]{1,48}$/.test(server);
  return NODE_PREFIX + (plain ? server : `${legal(server).slice(0, 48)}-${mark(server)}`);
}

/** The id, in receipts, of a listing that does not hold its name. */
export const rivalId = (server: string, source: string): string => `${mountId(server)}@${mark(source)}`;

/** `SERVER__TOOL` where every model provider accepts that and it can be read only one way; else a marked likeness. */
export function toolName(server: string, tool: string): string {
  const plain = `${server}__${tool}`;
  const splitsOneWay = plain.indexOf('__') === server.length;
  if (splitsOneWay && TOOL_NAME.test(plain)) return plain;
  const likeness = `${legal(server).slice(0, MAX_SERVER_PART)}__${legal(tool)}`.replace(/^(?=[\d-])/, '_');
  return `${likeness.slice(0, MAX_TOOL_NAME - MARK_LENGTH - 1)}_${mark(server, tool)}`;
}
