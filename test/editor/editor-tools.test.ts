import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { supplies } from '../../router/protocol/table';
import { unsavedPaths, windowEncoding } from '../../tools/lib/contracts/editor';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useEditor } from './support/editor';

const editor = await useEditor({
  settings: { 'files.autoSave': 'off', 'files.encoding': 'windows1251' },
  files: {
    'loose.js': 'const alone = 1;\n',
    'src/tsconfig.json': '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
    'src/price.ts':
      'export const old: string = 1;\n\nexport function price(count: number): number {\n  return count * 2;\n}\n',
    'src/cart.ts': "import { price } from './price';\n\nexport const total = price(3);\n",
    'lib/tsconfig.json': '{ "compilerOptions": { "lib": ["es5"], "types": [] } }',
    'lib/dep.ts': 'export const one = 1;\n',
    'lib/app.ts': "export { one } from './dep';\n",
    'src/late.ts': 'export const late: number = 1;\n',
    'ru.txt': Buffer.from('e8ecff0a', 'hex'),
    'style.css': 'a { color: red; }\n',
    'notes.txt': 'first\n',
    'plan.txt': 'first\n',
  },
});
const { box } = editor;
const { peer } = await box.bus();
await eventually(() => supplies(peer.table).has('diagnostics'), 'the window to join');

const read = (path: string) => call('read_file', { path });
const edit = (path: string, old_text: string, new_text: string) => call('edit_file', { path, old_text, new_text });

async function resultsOf(...script) {
  box.model.script = script;
  return box.entries(await box.run(), 'result');
}

/** An edit waits only briefly for TypeScript, which is slow to load a project. The tool waits for as long as that takes. */
const loadProjectOf = (path: string) => peer.call('diagnostics', { path });

async function typeInto(window, name: string, text: string) {
  await window.openFile(name);
  await window.page.locator('.editor-instance .view-line', { hasText: 'first' }).click();
  await window.page.keyboard.press('Home');
  await window.page.keyboard.insertText(text);
  await eventually(() => unsavedPaths(peer).has(join(box.root, name)));
}

test('a session gets diagnostics, definitions and references for files that no one has opened', async () => {
  const tabs = await editor.page.locator('.tab').count();
  const results = await resultsOf(
    call('diagnostics', { path: 'src/price.ts' }),
    call('find_definition', { path: 'src/cart.ts', line: 3, symbol: 'price' }),
    call('find_references', { path: 'src/price.ts', line: 3, symbol: 'price' }),
    call('find_references', { path: 'src/price.ts', line: 1, symbol: 'price' }),
    call('diagnostics', { path: 'notes.txt' }),
    call('diagnostics', { path: 'missing.ts' }),
    call('find_references', { path: 'loose.js', line: 1, symbol: 'alone' }),
  );
  const [problems, definition, references, misplaced, unchecked, missing, loose] = results.map(({ text }) => text);
  expect(problems).toBe("src/price.ts:1:14: error: Type 'number' is not assignable to type 'string'.");
  expect(definition).toBe('src/price.ts:3:17');
  expect(references.split('\n').sort()).toEqual(['src/cart.ts:1:10', 'src/cart.ts:3:22', 'src/price.ts:3:17']);
  expect(misplaced).toContain('"price" is not on line 1');
  expect(unchecked).toContain('No language service has checked notes.txt');
  expect(loose).toMatch(/^loose\.js:1:7\n.*other files may be missed/);
  expect(missing).toBe('There is no file missing.ts.');
  expect(await editor.page.locator('.tab').count()).toBe(tabs);
});

test('an edit reports the errors that it caused, in its file and in an open one, and no older ones', async () => {
  await editor.openFile('src/cart.ts');
  await loadProjectOf('src/price.ts');
  const [, broken, mended] = await resultsOf(
    read('src/price.ts'),
    edit('src/price.ts', 'count: number', 'count: string'),
    edit('src/price.ts', 'count: string', 'count: number'),
  );
  expect(broken.text).toContain('new errors');
  expect(broken.text).toContain('src/price.ts:4:10: error: The left-hand side of an arithmetic operation');
  expect(broken.text).toContain("src/cart.ts:3:28: error: Argument of type 'number'");
  expect(broken.text).not.toContain('src/price.ts:1:');
  expect(mended.text).not.toContain('error');
});

test('edits that are made together are judged together, so an error that a later one mends is not told', async () => {
  await loadProjectOf('src/price.ts');
  const write = (name, content) => ['write_file', { path: `src/${name}.ts`, content }];
  const results = await resultsOf({
    calls: [
      write('wrong', 'export const n: number = "";'),
      write('user', "export { end } from './used';"),
      write('used', 'export const end = 1;'),
    ],
  });
  const told = results.map(({ text }) => text).join('\n');
  expect(told.match(/^\S+(?=:\d+:\d+: error)/gm)).toEqual(['src/wrong.ts']);
});

test('a file whose dependency has been moved or deleted has that error, until the dependency is back', async () => {
  await loadProjectOf('lib/app.ts');
  const check = call('diagnostics', { path: 'lib/app.ts' });
  const isMissing = (text: string) => text.includes("lib/app.ts:1:21: error: Cannot find module './dep'");
  const moved = await resultsOf(call('move_file', { from: 'lib/dep.ts', to: 'lib/moved.ts' }), check);
  expect(moved.map(({ text }) => isMissing(text))).toEqual([true, true]);

  await resultsOf(call('move_file', { from: 'lib/moved.ts', to: 'lib/dep.ts' }));
  // TypeScript learns of a new file from its own watcher, a moment later.
  await eventually(async () => !isMissing(await loadProjectOf('lib/app.ts')), 'the error to go');
  const [, removed] = await resultsOf(call('shell', { command: 'rm lib/dep.ts' }), check);
  expect(isMissing(removed.text)).toBe(true);
});

test('an edit that TypeScript is too busy to check says so, and the next edit reports its errors', async () => {
  await loadProjectOf('src/late.ts');
  const extensionHost = peer.table.nodes.find(({ id }) => id.startsWith('editor:')).pid;
  const servers = execFileSync('pgrep', ['-P', String(extensionHost), '-f', 'tsserver'], { encoding: 'utf8' });
  const signal = (name) =>
    servers
      .trim()
      .split('\n')
      .map((pid) => process.kill(Number(pid), name));
  signal('SIGSTOP');
  onTestFinished(() => void signal('SIGCONT'));
  const [, ...edits] = await resultsOf(
    read('src/late.ts'),
    edit('src/late.ts', '1', '2'),
    edit('src/late.ts', '2', '"3"'),
  );
  expect(edits.map(({ text }) => text)).toEqual(Array(2).fill(expect.stringContaining('was not checked for errors')));
  signal('SIGCONT');
  await peer.call('diagnostics', { path: 'src/price.ts' });
  const [next] = await resultsOf(call('write_file', { path: 'src/next.ts', content: 'export {};' }));
  expect(next.text).toContain('src/late.ts:1:14: error');
});

test("a legacy file is read in the encoding of the person's settings", async () => {
  await eventually(() => windowEncoding(peer));
  expect((await peer.call('read_file', { path: 'ru.txt' })).text).toBe('1\tимя\n');
});

test('an edit reports what any other language service publishes', async () => {
  await editor.openFile('style.css');
  await eventually(async () => (await peer.call('diagnostics', { path: 'style.css' })).includes('has no errors'));
  const [, broken] = await resultsOf(read('style.css'), edit('style.css', 'color:', 'color'));
  expect(broken.text).toMatch(/new errors.*\nstyle\.css:1:\d+: error: colon expected/);
});

test('an unsaved buffer is neither ignored nor overwritten, also in a window that stands by', async () => {
  const second = await editor.newWindow();
  await eventually(() => peer.table.nodes.filter(({ id }) => id.startsWith('buffers:')).length === 2);
  await typeInto(editor, 'notes.txt', 'mine ');
  await typeInto(second, 'plan.txt', 'also mine ');

  for (const name of ['notes.txt', 'plan.txt']) {
    const [seen, refused] = await resultsOf(read(name), call('write_file', { path: name, content: 'theirs\n' }));
    expect(seen.text).toContain('mine first');
    expect(refused).toMatchObject({ isError: true, text: expect.stringContaining('unsaved') });
    expect(box.read(name)).toBe('first\n');
  }

  await second.page.keyboard.press('Control+S');
  await eventually(() => !unsavedPaths(peer).has(join(box.root, 'plan.txt')));
  await resultsOf(read('plan.txt'), edit('plan.txt', 'first', 'second'));
  expect(box.read('plan.txt')).toBe('also mine second\n');
  await editor.page.keyboard.press('Control+S');
  await eventually(() => unsavedPaths(peer).size === 0);
  await second.page.close();
  expect(box.events().filter(({ type }) => type === 'rejected')).toEqual([]);
});
