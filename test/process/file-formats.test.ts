import { existsSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { undo } from '../../tools/lib/sessions/undo';
import { rememberWorkspace } from '../../tools/lib/workspace/workspace';
import { Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';

let box: Sandbox;
beforeAll(async () => {
  box = await Sandbox.create();
});
afterAll(() => box.dispose());

const use = async (name: string, args: object) => (await (await box.bus()).peer.call(name, args)).text;
const edit = (path, old_text, new_text, more = {}) => use('edit_file', { path, old_text, new_text, ...more });
const bytesOf = (path: string) => readFileSync(join(box.root, path));
const nameEncoding = (name?: string) =>
  box.write('.vscode/settings.json', `{ // ours\n${name ? `"files.encoding": "${name}",` : ''} }`);

async function session(script) {
  box.model.script = script;
  const id = await box.run();
  return { id, results: box.entries(id, 'result') };
}

describe('a legacy encoding', () => {
  const japanese = (separator) => iconv.encode(`表示 a${separator}b\r\n`, 'shiftjis');

  test('that is named is read, searched and edited as its characters', async () => {
    nameEncoding('shiftjis');
    // These bytes are the second of two spellings of one character.
    const twin = Buffer.from('ed400d0a', 'hex');
    box.write('jp/a.txt', Buffer.concat([japanese('\\'), twin]));
    box.write('jp/utf8.txt', '表示\n');
    expect(await use('read_file', { path: 'jp/a.txt' })).toBe('1\t表示 a\\b\n2\t纊\n');
    expect(await use('search', { pattern: '表示', path: 'jp' })).toBe('jp/a.txt:1:表示 a\\b\njp/utf8.txt:1:表示');
    await edit('jp/a.txt', '\\', '/', { replace_all: true });
    expect(bytesOf('jp/a.txt')).toEqual(Buffer.concat([japanese('/'), twin]));

    nameEncoding('windows1251');
    box.write('ru.txt', 'name\n');
    await edit('ru.txt', 'name', 'имя');
    await expect(edit('ru.txt', 'имя', 'José')).rejects.toThrow('which has no "é"');
    expect(bytesOf('ru.txt')).toEqual(iconv.encode('имя\n', 'windows1251'));
    nameEncoding();
  });

  test('that nothing names is said to be unknown, and gets no byte that may be wrong', async () => {
    nameEncoding();
    box.write('old/jp.txt', japanese('\\'));
    box.write('old/ru.txt', iconv.encode('мой name\n', 'windows1251'));
    box.write('old/fr.txt', Buffer.from('café noir\n', 'latin1'));
    expect(await use('read_file', { path: 'old/ru.txt' })).toContain('its encoding is not known');
    expect(await use('search', { pattern: 'café', path: 'old' })).toMatch(/^old\/fr.txt:1:café noir\n.*Latin-1/);
    await expect(edit('old/jp.txt', '\\', '/', { replace_all: true })).rejects.toThrow('cut a character in half');
    await expect(edit('old/ru.txt', 'name', 'José')).rejects.toThrow('files.encoding');
    await edit('old/jp.txt', 'a\\b', 'a/b');
    await edit('old/fr.txt', 'café noir', 'café bleu');
    expect([bytesOf('old/jp.txt'), bytesOf('old/fr.txt')]).toEqual([
      japanese('/'),
      Buffer.from('café bleu\n', 'latin1'),
    ]);
  });
});

describe('a notebook', () => {
  const plot = { output_type: 'display_data', metadata: {}, data: { 'image/png': 'iVBO'.repeat(10_000) } };
  const bar = { output_type: 'stream', name: 'stderr', text: ['\r 1%\r50%\r100%\n'] };
  const cells = [
    { cell_type: 'markdown', id: 'm', metadata: {}, source: ['# Title'] },
    {
      cell_type: 'code',
      execution_count: 3,
      id: 'c',
      metadata: { rate: 'RATE' },
      outputs: [bar, plot],
      source: ['x = "a"\n', 'plot(x)'],
    },
  ];
  const json = `${JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`.replace(
    '"RATE"',
    '1.0',
  );

  test('is read and searched as cells, and an edit changes only its cell', async () => {
    box.write('nb/a.ipynb', json);
    const { results } = await session([
      call('read_file', { path: 'nb/a.ipynb' }),
      call('search', { pattern: 'x = "a"|iVBO', path: 'nb' }),
      call('edit_file', { path: 'nb/a.ipynb', old_text: 'plot(x)', new_text: 'show(x)' }),
      call('edit_file', { path: 'nb/a.ipynb', old_text: '100%', new_text: 'faked' }),
    ]);
    expect(results[0].text).toContain(
      '3\t# %% [code]\n4\tx = "a"\n5\tplot(x)\n6\t# %% [output]\n7\t100%\n8\t[image/png is not shown]\n',
    );
    expect(results[1].text).toBe('nb/a.ipynb:4:x = "a"');
    expect(results.slice(2).map(({ text }) => text)).toEqual([
      expect.stringContaining('were not run'),
      expect.stringContaining('an output cannot be changed'),
    ]);
    expect(box.read('nb/a.ipynb')).toBe(json.replace('plot(x)', 'show(x)'));
  });

  test('gains and loses cells and outputs, and can be made from cells', async () => {
    box.write('nb/b.ipynb', json);
    await edit(
      'nb/b.ipynb',
      '# %% [markdown]\n# Title\n# %% [code]\nx = "a"',
      '# %% [code]\nimport y\n# %% [code]\nx = "b"',
    );
    const [added, kept] = JSON.parse(box.read('nb/b.ipynb')).cells;
    expect(added).toEqual({
      cell_type: 'code',
      execution_count: null,
      id: expect.any(String),
      metadata: {},
      outputs: [],
      source: ['import y'],
    });
    expect(kept).toMatchObject({ id: 'c', outputs: [bar, plot], source: ['x = "b"\n', 'plot(x)'] });
    await edit('nb/b.ipynb', '# %% [output]\n100%\n[image/png is not shown]\n', '');
    expect(JSON.parse(box.read('nb/b.ipynb')).cells[1]).toMatchObject({ id: 'c', outputs: [], execution_count: null });
    await use('write_file', { path: 'nb/new.ipynb', content: '# %% [markdown]\nHi\n' });
    expect(JSON.parse(box.read('nb/new.ipynb'))).toMatchObject({ nbformat: 4, cells: [{ source: ['Hi'] }] });
  });
});

describe('search', () => {
  const search = (pattern, more = {}) => use('search', { pattern, ...more });
  beforeAll(() => {
    box.write('.gitignore', 'node_modules/\n*.log\n');
    box.write('node_modules/x/index.ts', 'needle\n');
    box.write('s/a.ts', 'needle(\r\n  one)\r\nneedle\r\n');
    box.write('s/b.js', 'needle\n');
    box.write('s/run.log', 'crash\n');
  });

  test('covers what is named, or says what it left out', async () => {
    for (const glob of ['node_modules/x/*.ts', './node_modules/', '**/node_modules/**/*.ts', 'index.ts'])
      expect(await search('needle', { glob })).toBe('node_modules/x/index.ts:1:needle');
    expect(await use('list_files', { glob: 'node_modules/*/*.ts' })).toBe('node_modules/x/index.ts');
    expect(await search('crash', { path: 's' })).toMatch(/^No matches.\n.*such as s\/run.log/);
    expect(await search('needle', { glob: '*.rs' })).toContain('No file fits');
    await expect(search('needle', { glob: '../home/*' })).rejects.toThrow('Give ../home as "path"');
  });

  test('counts, lists files, and matches across lines', async () => {
    expect(await search('needle', { output: 'count' })).toBe('s/a.ts:2\ns/b.js:1\n[Matches: 3. Files: 2.]');
    expect(await search('needle', { output: 'files', glob: '*.ts, *.js' })).toBe('s/a.ts\ns/b.js');
    const across = 's/a.ts:1:needle(\ns/a.ts:2:  one)';
    expect(await search('needle\\(.*?\\)', { multiline: true })).toBe(across);
    expect(await search('needle(\n  one', { literal: true })).toBe(across);
    expect(await search('needle(?!\\()', { path: 's/a.ts' })).toBe('s/a.ts:3:needle');
  });

  test("never shows Logos's own state", async () => {
    await box.bus();
    box.write(join(box.home, 'plain.txt'), 'test/scripted\n');
    rememberWorkspace(box.workspace, [box.folder]);
    expect(await search('test/scripted')).toBe('No matches.');
    expect(await search('.', { path: box.home, output: 'count' })).toBe(
      "No matches.\n[Not searched: Logos's own state.]",
    );
    rememberWorkspace(box.workspace, []);
  });

  test('is followed by no false diff when its line has moved and been split', async () => {
    box.write('split.js', 'function f() {\n  if (a) { return total(cart, tax) }\n}\n');
    const { id } = await session((_request, round) => {
      if (round === 0) return call('search', { pattern: 'total', path: 'split.js' });
      if (round > 1) return { text: 'Done.' };
      box.write('split.js', '// Top\nfunction f() {\n  if (a) {\n    return total(cart, tax);\n  }\n}\n');
      return call('list_files', { path: 's' });
    });
    const [{ text }] = box.entries(id, 'notice');
    expect(text).toContain('3\t  if (a) {\n4\t    return total(cart, tax);\n5\t  }\n');
    expect(text).not.toMatch(/^[+-]/m);
  });
});

test('a placeholder costs no lines, even if it is sent again, until the model confirms it', async () => {
  const whole = Array.from({ length: 30 }, (_, n) => `def f${n}():\n    return ${n}\n`).join('');
  const content = 'def f0():\n    return -1\n# ... the rest is unchanged ...\n';
  box.write('lazy.py', whole);
  const lazy = call('write_file', { path: 'lazy.py', content });
  const { results } = await session([
    call('read_file', { path: 'lazy.py' }),
    lazy,
    lazy,
    call('confirm_write', { call: 'c3' }),
  ]);
  expect(results.map(({ code }) => code)).toEqual([undefined, 'Placeholder', 'Placeholder', undefined]);
  expect(results[2].text).toContain('confirm_write {"call": "c3"}');
  expect(box.read('lazy.py')).toBe(content);
});

describe('apply_patch', () => {
  const patch = (body: string) => call('apply_patch', { input: `*** Begin Patch\n${body}\n*** End Patch` });
  const offered = () => box.model.requests.at(-1).tools.map((tool) => tool.function.name);

  test('is offered only to the models that know it, in place of the other write tools', async () => {
    await session([]);
    expect(offered().filter((name) => /patch|_file$/.test(name))).toEqual([
      'delete_file',
      'edit_file',
      'move_file',
      'read_file',
      'write_file',
    ]);
    box.configure({ model: 'test/gpt-5.2-codex' });
    await session([]);
    box.configure();
    expect(offered().filter((name) => /patch|_file$/.test(name))).toEqual(['apply_patch', 'read_file']);
  });

  test('changes all of its files or none, checks what was read, and can be undone', async () => {
    box.write('p/a.txt', 'one\r\ntwo\r\n');
    box.write('p/gone.txt', 'x\n');
    const body =
      '*** Add File: p/new.txt\n+new\n*** Delete File: p/gone.txt\n*** Update File: p\\a.txt\n*** Move to: p/b.txt\n@@\n one\n-two\n+TWO';
    const { id, results } = await session([
      patch(body.replace('-two', '-three')),
      patch('*** Add File: p/a.txt\n+blind'),
      patch(body),
    ]);
    expect(results.map(({ code }) => code)).toEqual(['NoMatch', 'NotRead', undefined]);
    expect(results[2].details.diff).toContain('--- a/p/a.txt\n+++ b/p/b.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+TWO\n');
    expect([await use('list_files', { path: 'p' }), box.read('p/b.txt')]).toEqual([
      'p/b.txt\np/new.txt',
      'one\r\nTWO\r\n',
    ]);
    await undo(await box.bus(), id, {});
    expect([await use('list_files', { path: 'p' }), box.read('p/a.txt')]).toEqual([
      'p/a.txt\np/gone.txt',
      'one\r\ntwo\r\n',
    ]);
  });

  test.skipIf(process.platform === 'win32')(
    'asks about each path that needs it, wherever in the patch it stands',
    async () => {
      box.write('mover.txt', 'a\n');
      symlinkSync('../escaped.txt', join(box.root, 'link'));
      box.model.script = [
        patch(
          '*** Add File: fine.txt\n+a\n*** Add File: link\n+a\n*** Update File: mover.txt\n*** Move to: .vscode/tasks.json',
        ),
      ];
      const id = await box.start();
      await box.answer(id, false);
      await box.reaches(id, 'idle');
      expect(box.entries(id, 'ask')[0].reason).toMatch(/link, which is outside.*tasks.json, which is protected/);
      expect(
        ['fine.txt', '../escaped.txt', '.vscode/tasks.json'].filter((path) => existsSync(join(box.root, path))),
      ).toEqual([]);
    },
  );
});

test('a child writes only within its paths, and at once if its parent was refused there', async () => {
  box.write('team/a.txt', 'a\n');
  const { id } = await session(({ messages }, round) => {
    if (JSON.stringify(messages[1]).includes('Mend it')) {
      const calls = ['team/a.txt', 'fenced.txt'].map((path) => [
        'edit_file',
        { path, old_text: path === 'fenced.txt' ? '' : 'b', new_text: 'c' },
      ]);
      return round === 0 ? { calls } : { text: 'Done.' };
    }
    if (round === 1) box.write('team/a.txt', 'b\n');
    const steps = [
      call('read_file', { path: 'team/a.txt' }),
      call('write_file', { path: 'team/a.txt', content: 'c\n' }),
      call('delegate', { tasks: [{ task: 'Mend it', paths: ['team'] }] }),
    ];
    return steps[round] ?? { text: 'Done.' };
  });
  expect(box.entries(id, 'result').map(({ code }) => code)).toEqual([undefined, 'VersionMismatch', undefined]);
  expect([box.read('team/a.txt'), existsSync(join(box.root, 'fenced.txt'))]).toEqual(['c\n', false]);
});

test.skipIf(process.platform === 'win32')('a write does not bring back a root that was renamed', async () => {
  const other = join(box.folder, 'other');
  box.write(join(other, 'a.txt'), 'a');
  rememberWorkspace(box.workspace, [other]);
  renameSync(other, `${other}-renamed`);
  await expect(use('write_file', { path: join(other, 'src/b.txt'), content: 'b' })).rejects.toThrow(
    'renamed or deleted',
  );
  expect(existsSync(other)).toBe(false);
});

test('the file tools take little room in a request', async () => {
  await session([]);
  const ours = box.model.requests.at(-1).tools.filter((tool) => /_files?$|^search$/.test(tool.function.name));
  expect(JSON.stringify(ours).length).toBeLessThan(2500);
});
