import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { sync as run } from 'cross-spawn';
import { expect, test } from 'vitest';
import { example } from '../support/examples';
import type { Sandbox } from '../support/sandbox';
import { useSandbox } from '../support/use-sandbox';

function must(cwd: string, program: string, ...args: string[]) {
  const { status, stdout, stderr } = run(program, args, { cwd, encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
  return stdout.trim();
}

/** Packing builds, which would empty the checkout's dist/ under other tests. So a copy of what is built is packed. */
function packed(box: Sandbox) {
  const copy = join(box.folder, 'copy');
  for (const name of ['dist', '.npmignore', 'package.json', 'router'])
    cpSync(name, join(copy, name), { recursive: true });
  must(copy, 'npm', 'pkg', 'delete', 'scripts.prepare');
  return join(copy, must(copy, 'npm', 'pack', '--silent'));
}

const gitUrl = () => `git+${pathToFileURL(resolve('.'))}#${must('.', 'git', 'rev-parse', 'HEAD')}`;

const TYPED = `import { serve, tool, z } from 'logos';
const twice = tool({ name: 'twice', description: '', input: z.object({ n: z.number() }), run: ({ n }, { id }) => n.toFixed() + id });
// @ts-expect-error The input has no such field.
tool({ name: 'wrong', description: '', input: z.object({ n: z.number() }), run: ({ m }) => m });
serve({ name: 'typed', tools: [twice] }).then((bus) => bus.table.nodes[0]?.provides);
`;

test.each([
  ['npm pack', packed],
  ['a git URL', gitUrl],
])(
  'installed from %s, the CLI and the typed SDK work outside the checkout',
  { timeout: 600_000 },
  async (_, source) => {
    const examples = Object.fromEntries(['words.mjs', 'ask.mjs'].map((file) => [file, example('tools.md', file)]));
    const files = { 'package.json': '{}', 'a.txt': 'a needle', 'typed.mts': TYPED, 'typed.cts': TYPED, ...examples };
    const box = await useSandbox({ files });
    must(box.root, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source(box));

    const installed = join(box.root, 'node_modules', 'logos');
    expect(existsSync(join(installed, 'router'))).toBe(false);
    expect(readdirSync(join(installed, 'dist', 'native')).filter((name) => name.startsWith('rg'))).toEqual([]);
    expect(box.read(join(installed, 'dist', 'ThirdPartyNotices.txt'))).toMatch(/^ws [\d.]+ \(MIT\)\s+Copyright/m);
    const args = ['--no-install', 'logos', 'call', 'search', '{"pattern": "needle", "path": "a.txt"}'];
    expect(run('npx', args, { cwd: box.root, env: box.env, encoding: 'utf8' }).stdout).toContain('a needle');

    box.spawn(process.execPath, ['words.mjs']);
    expect((await box.spawn(process.execPath, ['ask.mjs']).done).stdout).toBe('3\n');
    expect(must(box.root, process.execPath, '-p', 'typeof require("logos").serve')).toBe('function');
    const tsc = resolve('node_modules/typescript/bin/tsc');
    must(box.root, process.execPath, tsc, '--noEmit', '--strict', '--module', 'nodenext', 'typed.mts', 'typed.cts');
  },
);
