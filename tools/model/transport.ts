/** HTTP for the AI SDK providers: through the person's proxy, and with no time limit but the caller's own. */
import type { Dispatcher } from 'undici';
import { LogosError } from '../../router/base/errors';
import { dispatcherFor } from '../lib/config/proxy';
import { EDITOR_PROXY, type EditorProxy } from '../lib/contracts/model';
import { wellFormed } from './json';
import type { Keys } from './keys';

export class Transport {
  constructor(private readonly keys: Keys) {}

  /** It follows no redirect, so a key goes only to the host that it was meant for. */
  readonly fetch: typeof fetch = async (input, { method = 'GET', headers, body, signal } = {}) => {
    const url = new URL(String(input));
    const dispatcher = await this.dispatcherFor(url.href);
    const sent = new Headers(headers);
    const response = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: [...sent].flat(),
      body: typeof body === 'string' ? wellFormed(body) : undefined,
      signal,
    });
    const fields = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const isEvents = method === 'POST' && response.statusCode === 200 && sent.get('accept') !== 'application/json';
    return new Response(streamOf(response.body, isEvents), { status: response.statusCode, headers: fields });
  };

  /** The endpoint's own headers replace those of the same name. */
  withHeaders(own: Record<string, string>): typeof fetch {
    return (input, init) =>
      this.fetch(input, { ...init, headers: { ...Object.fromEntries(new Headers(init?.headers)), ...own } });
  }

  dispatcherFor(url: string): Promise<Dispatcher> {
    return dispatcherFor(url, editorProxyIn(this.keys), process.env);
  }
}

export const editorProxyIn = (keys: Keys): EditorProxy => ({
  url: keys.get(EDITOR_PROXY.url),
  bypass: keys.get(EDITOR_PROXY.bypass),
});

/** Fails if a page or plain JSON came in place of events. The content type cannot tell, since some servers mislabel events. */
function streamOf(body: Dispatcher.ResponseData['body'], isEvents: boolean): ReadableStream<Uint8Array> {
  let cancelled = false;
  let first: Buffer | undefined;
  return new ReadableStream({
    start(controller) {
      body.on('data', (chunk: Buffer) => {
        first ??= chunk;
        if (!cancelled) controller.enqueue(chunk);
      });
      body.on('end', () => {
        if (isEvents && first && /^\s*[<{[]/.test(first.toString('utf8', 0, 64))) {
          controller.error(new LogosError('Refused', `The answer is not a stream of events: ${first}`));
        } else if (!cancelled) controller.close();
      });
      body.on('error', (error) => controller.error(error));
    },
    cancel() {
      cancelled = true;
      body.destroy();
    },
  });
}
