import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bound } from '../../tools/mcp/message-size';

const LIMIT = 50;

function passes(text: string, chunkSize: number, isEvents: boolean) {
  const chunks = text.match(new RegExp(`.{1,${chunkSize}}`, 'gs')).map((chunk) => Buffer.from(chunk));
  const passed = new Response(ReadableStream.from(chunks).pipeThrough(bound(isEvents, LIMIT))).text();
  return passed.then(
    (whole) => whole === text,
    () => false,
  );
}

test('each event of a stream counts alone, wherever its chunks end, and any other answer counts whole', () =>
  fc.assert(
    fc.asyncProperty(fc.constantFrom('\n', '\r\n', '\r'), fc.integer({ min: 1, max: 20 }), async (end, chunkSize) => {
      const small = `data: ${'x'.repeat(35)}${end}${end}`.repeat(4);
      const large = `data: 1${end}`.repeat(10) + end;
      expect(await passes(small, chunkSize, true)).toBe(true);
      expect(await passes(small + large + small, chunkSize, true)).toBe(false);
      expect(await passes(small, chunkSize, false)).toBe(false);
    }),
    { seed: 1, numRuns: 40 },
  ));
