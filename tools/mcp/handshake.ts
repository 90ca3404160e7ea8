/**
 * Connects a client in a revision of MCP that the server speaks. `initialize` is tried first: nearly every server takes
 * it, while some older ones exit or go silent on the request with which the revision of 2026 begins.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, SdkError, SdkErrorCode, type VersionNegotiationMode } from '@modelcontextprotocol/client';
import { isAnswer, statusOf } from './errors';
import { CLIENT_NAME } from './identity';
import type { Dialer } from './transports';

const STATELESS_REVISION = '2026-07-28';
/** How long a server that has refused is given to exit, before it is started again. */
const EXIT_MS = 2500;

/** If both attempts fail, the first refusal is thrown, unless that only pointed to the second attempt. */
export async function handshake(dialer: Dialer, version: string, timeout: number): Promise<Client> {
  const late = sleep(timeout, new SdkError(SdkErrorCode.RequestTimeout, 'Request timed out'), { ref: false });
  let closed: Promise<void> | undefined;

  async function connect(mode: VersionNegotiationMode): Promise<Client> {
    const client = new Client({ name: CLIENT_NAME, version }, { versionNegotiation: { mode } });
    closed = new Promise((resolve) => {
      client.onclose = resolve;
    });
    try {
      await Promise.race([client.connect(dialer.dial(), { timeout }), late.then((error) => Promise.reject(error))]);
      return client;
    } catch (error) {
      void client.close();
      throw error;
    }
  }

  return connect('legacy').catch(async (refusal: unknown) => {
    if (!isAnswer(refusal) && ![400, 404].includes(statusOf(refusal))) throw refusal;
    await Promise.race([closed, sleep(EXIT_MS)]);
    return connect({ pin: STATELESS_REVISION }).catch((error: unknown) => {
      throw String(refusal).includes(STATELESS_REVISION) ? error : refusal;
    });
  });
}
