/** What the client of `logos mcp` has said of itself: in each request from the revision of 2026 on, else in its handshake. */
import { ClientCapabilitiesSchema, ImplementationSchema } from '@modelcontextprotocol/core';
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import * as z from 'zod';

export type Extra = ServerContext['mcpReq'];

const Envelope = z.object({
  [CLIENT_INFO_META_KEY]: ImplementationSchema.optional(),
  [CLIENT_CAPABILITIES_META_KEY]: ClientCapabilitiesSchema,
});

export function callerOf(server: Server, extra: Extra): { name?: string; canAsk: boolean; isStateless: boolean } {
  const greeted = server.getClientVersion();
  const envelope = greeted ? undefined : Envelope.safeParse(extra.envelope).data;
  const capabilities = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities();
  return {
    name: (greeted ?? envelope?.[CLIENT_INFO_META_KEY])?.name,
    canAsk: capabilities?.elicitation?.form !== undefined,
    isStateless: !greeted,
  };
}
