import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { configPath, readConfig } from '../../tools/lib/config/config';
import { useFolder } from '../support/use-folder';

function configOf(content: string | Buffer) {
  const home = useFolder();
  writeFileSync(configPath(home), content);
  return readConfig(home);
}

const CLEAN = '{\n  "model": "local/café"\n}\n';

test.each([
  ['a byte order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['CR alone, after a comment', `// Mine\n${CLEAN}`.replaceAll('\n', '\r')],
  ['a trailing comma', CLEAN.replace('"\n', '",\n')],
])('a config with %s reads like a clean one', (_, content) => {
  expect(configOf(content).model).toBe('local/café');
});

test.each([
  ['not UTF-8', Buffer.from(CLEAN, 'latin1')],
  ['not UTF-8', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['line 2: invalid symbol "“" (U+201C)', CLEAN.replace('"model"', '“model”')],
  ['line 2: invalid symbol "\u00a0" (U+00A0)', CLEAN.replace('  ', '\u00a0\u00a0')],
])('a config that cannot be read as it was meant is refused: %s', (cause, content) => {
  expect(() => configOf(content)).toThrow(cause);
});

test('a config may state its format, and a newer one is refused for that, not for its keys', () => {
  expect(configOf('{"format": 1, "idleMinutes": 3}').idleMinutes).toBe(3);
  expect(() => configOf('{"unheardOf": true, "format": 2}')).toThrow('has format 2, from a newer Logos');
});
