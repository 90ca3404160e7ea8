/** The bound on one MCP message, either way. The SDK does not bound what comes over HTTP. */
import { LogosError } from '../../router/base/errors';

/** Room for a large screenshot that is sent twice. On its way to the model a result takes several times its size. */
export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
export const TOO_LARGE = 'sent a message of over 16 MiB';

const STREAM_CUT = `The connection was cut, because the server ${TOO_LARGE}.`;
const BLANK_LINES = ['\n\n', '\n\r', '\r\r'];

/** A pipe or a stream of events was given up, with all that was still to come on it. */
export const overflow = (): LogosError => new LogosError('FrameTooLarge', STREAM_CUT);

/** The SDK gives no code, neither to the overflow of its own pipe in `logos mcp` nor to a stream error that it wraps. */
export const isOverflow = ({ message }: Error): boolean =>
  message.startsWith('ReadBuffer exceeded maximum size') || message.includes(STREAM_CUT);

export async function boundedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const isEvents = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  return response.body ? new Response(response.body.pipeThrough(bound(isEvents)), response) : response;
}

/** A stream of events can last for ever, so each of them counts alone. */
export function bound(isEvents: boolean, limit = MAX_MESSAGE_BYTES): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  let last = ' ';
  return new TransformStream({
    transform(chunk, controller) {
      const text = isEvents ? last + Buffer.from(chunk).toString('latin1') : '';
      const end = Math.max(...BLANK_LINES.map((blank) => text.lastIndexOf(blank)));
      last = text.slice(-1);
      bytes = end < 0 ? bytes + chunk.length : chunk.length - end - 1;
      if (bytes > limit) throw isEvents ? overflow() : new LogosError('FrameTooLarge', `the server ${TOO_LARGE}`);
      controller.enqueue(chunk);
    },
  });
}
