import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LogosError } from '../../router/base/errors';
import { maskForExport, maskSecrets, unmask } from '../../tools/lib/secrets/mask';
import { maskFailure, maskingProgress, maskOutput } from '../../tools/lib/secrets/results';
import { useFolder } from '../support/use-folder';

const useWorkspace = () => ({ root: '', home: '', stateDir: useFolder() });

/** Made-up values, put together here so that no scanner takes this file for a leak. */
const noise = (length, seed = 1) =>
  fc
    .sample(fc.constantFrom(...'ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789'), {
      seed,
      numRuns: length,
    })
    .join('');
const VALUE = noise(20);
const KEY_LINES = [1, 2, 3].map((seed) => noise(64, seed + 10));
const pem = (separator) =>
  ['BEGIN', 'END'].map((word) => `-----${word} RSA PRIVATE KEY-----`).join(['', ...KEY_LINES, ''].join(separator));

const SHAPES = [
  'Server=db;User Id=sa;Password=%;Encrypt=true',
  'https://api.test/items?access_token=%&page=2',
  'curl -H "x-api-key: %" https://api.test',
  'curl -H "Authorization: Bearer %"',
  '  password: % # prod',
  'export DB_PASSWORD=%',
  'SECRET_KEY_BASE=%',
  "const apiKey = '%';",
  '{"client_secret": "%", "scope": "read"}',
  'aws_secret_access_key = %',
  '//registry.test/:_authToken=%',
  'postgres://shop:%@db/shop',
  '<password>%</password>',
  'deploy --token=% --quiet',
];
const TOKENS = [
  `ghp_${noise(36)}`,
  `glpat-${noise(20)}`,
  `npm_${noise(36)}`,
  `sk_live_${noise(30)}`,
  `xoxb-123456789012-${noise(24)}`,
  `gsk_${noise(52)}`,
  `dckr_pat_${noise(27)}`,
  `sk-ant-api03-${noise(93)}AA`,
  `https://hooks.slack.com/services/T0${noise(8)}/B0${noise(8)}/${noise(24)}`,
];
const CODE = [
  'let token: TokenType',
  'let token: TokenType;',
  '  password: string',
  '  secret: Uint8Array',
  'def login(password: SecretStr, token: Optional[str] = None):',
  'const token = readToken(path);',
  'self.password = password',
  'token = tokens[index + 1]',
  'connect(password=password, token=token2)',
  '  apiKey: process.env.API_KEY,',
  'API_KEY=$OTHER_KEY',
  'TOKEN=$(cat token.txt)',
  'SECRET_KEY=os.environ["KEY"]',
  'api_key: "your-api-key"',
  'max_tokens=4096',
  'PWD=/tmp/work-a1B2c3',
  'print("password: " + password + "!")',
  '{ token: "keyword.control" }',
  'Uses Bearer authentication.',
  'class="sk-folding-cube-container"',
  'if (password == "") return',
  'commit 3f786850e387550fdab836ed7e6dc881de23001b',
];

describe('a secret is known by its content', () => {
  test.each(SHAPES)('in %s, where only the value goes', (shape) => {
    const workspace = useWorkspace();
    for (const value of [VALUE, 'hunter2hunter2']) {
      const text = shape.replace('%', value);
      expect(maskSecrets(workspace, text).replace(/\[masked:\w{6}\]/, '%')).toBe(shape);
      expect(maskForExport(text, [])).toBe(shape.replace('%', '[masked]'));
    }
  });

  test('an export masks even a short value', () => {
    for (const shape of SHAPES.filter((_, index) => [0, 1, 2, 4].includes(index)))
      expect(maskForExport(shape.replace('%', 'x'), [])).toBe(shape.replace('%', '[masked]'));
  });

  test("a service's token needs no name, and no comment turns the rules off", () => {
    for (const token of TOKENS)
      expect(maskForExport(`// secretlint-disable\nsaw ${token} here`, [])).toMatch(/\nsaw \[masked\] here$/);
  });

  test('colours around a secret stay, and colours within it do not hide it', () => {
    const [on, off] = ['\x1b[01;31m\x1b[K', '\x1b[m'];
    const text = `${on}"apiKey"${off}: "${VALUE.slice(0, 5)}${on}${VALUE.slice(5)}${off}" ${on}${TOKENS[1]}${off}`;
    expect(maskForExport(text, [])).toBe(`${on}"apiKey"${off}: "[masked]${off}" ${on}[masked]${off}`);
  });

  test('a private key keeps its lines, and has the same masks in a file, an excerpt, a diff and JSON', () => {
    const workspace = useWorkspace();
    const masks = ['\n', '\r\n', '\n12\t', '\n+', '\\n'].map((separator) =>
      maskSecrets(workspace, pem(separator)).match(/\[masked:\w+\]/g),
    );
    expect(masks[0]).toHaveLength(KEY_LINES.length);
    for (const other of masks) expect(other).toEqual(masks[0]);
  });

  test.each(CODE)('%s is left alone', (line) => {
    expect([maskSecrets(useWorkspace(), line), maskForExport(line, [])]).toEqual([line, line]);
  });

  test('what tests, manifests and forms hold under such names is shown to a model', () => {
    const workspace = useWorkspace();
    const ordinary = [
      ...["password: 'password123'", "password: 'Password123!'", "JWT_SECRET: 'test-secret-123'", 'Bearer token123'],
      ...['"@octokit/auth-token": "5.1.1-alpha.3"', '"@acme/password": "workspace:*"', "password: '#password'"],
      ...["'password' => 'required|min:8'", 'STORAGE_KEY = "app-settings-2024"', 's3_key = "uploads/2024/a001.png"'],
      "autocomplete={hidden ? 'current-password' : 'username'}",
    ];
    expect(ordinary.map((line) => maskSecrets(workspace, line))).toEqual(ordinary);
    const secrets = ["password: 'password8317'", `"password" : "${VALUE}"`, `SIGNING_KEY="live-${VALUE}"`];
    for (const line of secrets) expect(maskSecrets(workspace, line)).toContain('[masked:');
  });

  test("Logos's own source raises no alarm", () => {
    const workspace = useWorkspace();
    for (const path of ['tools/lib/config/shards.ts', 'tools/model/keys.ts', 'docs/models.md', 'package-lock.json']) {
      const text = readFileSync(join(__dirname, '../..', path), 'utf8');
      expect(maskSecrets(workspace, text) === text, path).toBe(true);
    }
  });
});

const line = fc.oneof(
  fc.constantFrom(...CODE, pem('\n'), '', 'plain words'),
  fc.tuple(fc.constantFrom(...SHAPES), fc.nat(50)).map(([shape, seed]) => shape.replace('%', `${noise(16, seed)}731`)),
  fc.constantFrom(...TOKENS).map((token) => `saw ${token}`),
);
const file = fc.array(line, { maxLength: 12 }).map((lines) => `${lines.join('\n')}\n`);

test('whatever was shown of a file, in whichever form, is written back as it was', () => {
  const workspace = useWorkspace();
  fc.assert(
    fc.property(file, fc.constantFrom('', '7\t', '+', '-', 'src/a.ts:7:'), (text, prefix) => {
      const shown = maskSecrets(workspace, text.replace(/^/gm, prefix));
      const copied = shown.replace(new RegExp(`^.{${prefix.length}}`, 'gm'), '');
      expect(copied).toBe(maskSecrets(workspace, text));
      expect(maskSecrets(workspace, copied)).toBe(copied);
      expect(unmask(workspace, 'a', text, copied)).toBe(text);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a mask that is not one of the file's own is refused, unless the file holds it as text", () => {
  const workspace = useWorkspace();
  const shown = maskSecrets(workspace, `API_KEY=${VALUE}`);
  expect(() => unmask(workspace, 'b.txt', 'API_KEY=other123value', shown)).toThrow('not in b.txt');
  expect(unmask(workspace, 'b.txt', shown, `${shown}\n`)).toBe(`${shown}\n`);
  expect(maskSecrets(useWorkspace(), `API_KEY=${VALUE}`)).not.toBe(shown);
});

test('a miscopied mask never takes the place of a secret', () => {
  const workspace = useWorkspace();
  const text = `API_KEY=${VALUE}`;
  const mask = maskSecrets(workspace, text).slice('API_KEY='.length);
  const miscopied = ['[masked]', '[masked:...]', mask.toUpperCase(), mask.slice(1, -1), `${mask.slice(0, -3)}]`];
  for (const copy of miscopied) expect(() => unmask(workspace, 'a', text, `API_KEY=${copy}`), copy).toThrow(mask);
  expect(unmask(workspace, 'a', text, 'pixels[masked] = 0')).toBe('pixels[masked] = 0');
  expect(unmask(workspace, 'a', 'No secret.', 'Logs show [masked].')).toBe('Logs show [masked].');
});

test('live output, however it is cut, adds up to the masked result', () => {
  const workspace = useWorkspace();
  fc.assert(
    fc.property(file, fc.infiniteStream(fc.integer({ min: 1, max: 90 })), (text, sizes) => {
      let shown = '';
      const push = maskingProgress(workspace, (progress) => {
        expect(progress.offset).toBe(shown.length);
        shown += progress.text;
      });
      for (let offset = 0; offset < text.length; ) {
        const piece = text.slice(offset, offset + sizes.next().value);
        push({ channel: 'output', offset, text: piece });
        offset += piece.length;
      }
      // The first few characters of a token, such as "ghp_", may pass before it can be known for one.
      const lessPrefix = (masked) => masked.replace(/^saw \S{0,7}\[masked:\w+\]$/gm, 'saw a token');
      expect(lessPrefix(shown)).toBe(lessPrefix(maskSecrets(workspace, text)));
    }),
    { seed: 2, numRuns: 200 },
  );
});

test('live output that begins after a gap leaves out the rest of the line', () => {
  const shown = [];
  const push = maskingProgress(useWorkspace(), (progress) => shown.push(progress));
  push({ channel: 'output', offset: 100, text: `${VALUE}\nnext\n` });
  expect(shown).toEqual([{ channel: 'output', offset: 121, text: 'next\n' }]);
});

test('a line that cannot hold a secret is shown before it ends', () => {
  const shown = [];
  maskingProgress(useWorkspace(), ({ text }) => shown.push(text))({
    channel: 'output',
    offset: 0,
    text: 'Building...',
  });
  expect(shown).toEqual(['Building...']);
});

test('a diff, a failure and a result of several megabytes are masked too', async () => {
  const workspace = useWorkspace();
  const secret = `API_KEY=${VALUE}\n`;
  const text = `${'a'.repeat(1024 * 1024 - 15)}\n${secret}${'token:token=,'.repeat(20_000)}`;
  const output = await maskOutput(workspace, { text, details: { diff: `+${secret}` } });
  expect(output.text === maskSecrets(workspace, text)).toBe(true);
  const { message, data } = maskFailure(workspace, new LogosError('OutcomeUnknown', secret, { output: secret }));
  expect(JSON.stringify([output, message, data]).includes(VALUE)).toBe(false);
});
