import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { undo } from '../../tools/lib/sessions/undo';
import { rememberWorkspace } from '../../tools/lib/workspace/workspace';
import { Observer } from '../../tools/shell/observed/observer';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const GIT = 'git -c user.name=Ann -c user.email=ann@example.test -c commit.gpgsign=false';
const sh = (box, command, cwd = box.root) => execFileSync('sh', ['-c', command], { cwd, env: box.env, stdio: 'pipe' });
const commit = (box, cwd = box.root) => sh(box, `git init -q && git add -A && ${GIT} commit -qm first`, cwd);
const contents = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name, `${statSync(join(folder, name)).mode} ${readFileSync(join(folder, name), 'latin1')}`]),
  );
const keysOf = (result) => result.observed?.changes.map(({ key }) => key).sort() ?? [];

async function observe(box, command) {
  box.model.script = [call('shell', { command })];
  const id = await box.run();
  const [result] = box.entries(id, 'result');
  expect(result.details.exitCode, result.text).toBe(0);
  return { id, result, restore: async (keys?) => undo(await box.bus(), id, { observed: true, keys }) };
}

describe.runIf(process.platform !== 'win32')('the files that changed while a command ran', () => {
  const files = {
    'clean.txt': 'a\n',
    'dirty.txt': 'b\n',
    'sub/gone é.txt': 'c\n',
    'same.txt': 'd\n',
    'run.sh': '',
    'tls.key': 'hush-1',
  };

  test.each(['a repository', 'a folder of a repository', 'a plain folder'])(
    'in %s are restored one by one, and no secret is copied',
    async (kind) => {
      const box = await useSandbox({ files });
      const top = kind === 'a repository' ? box.root : box.folder;
      if (kind !== 'a plain folder') commit(box, top);
      box.write('dirty.txt', 'unsaved work\r\n');
      box.write('draft.bin', Buffer.from([0, 255, 1]));
      box.write('.env', 'hush-2');
      sh(box, 'chmod 600 draft.bin');
      const kept = () => Object.entries(contents(box.root)).filter(([name]) => !/\.env|\.key/.test(name));
      const gitState = () => kind !== 'a plain folder' && contents(join(top, '.git'));
      const [before, gitBefore] = [kept(), gitState()];

      const edits =
        'echo x | tee clean.txt dirty.txt new.txt >> .env; rm -r sub draft.bin tls.key; touch same.txt; chmod +x run.sh';
      const { result, restore } = await observe(box, edits);
      expect(keysOf(result)).toEqual(['clean.txt', 'dirty.txt', 'draft.bin', 'new.txt', 'run.sh', 'sub/gone é.txt']);
      expect(result.details.unrecorded.sort()).toEqual(['.env', 'tls.key']);
      await restore(['dirty.txt']);
      expect([box.read('dirty.txt'), box.read('clean.txt')]).toEqual(['unsaved work\r\n', 'x\n']);
      await restore(keysOf(result).filter((key) => key !== 'dirty.txt'));
      expect(Object.fromEntries(kept())).toEqual(Object.fromEntries(before));
      expect(gitState()).toEqual(gitBefore);
      for (const folder of ['observed', 'sessions'])
        expect(JSON.stringify(contents(join(box.stateDir, folder)))).not.toContain('hush');
    },
  );

  test('include what it committed or reset, with the line endings of a checkout', async () => {
    const box = await useSandbox({ files: { ...files, '.gitattributes': '*.bat eol=crlf\n', 'a.bat': 'one\r\n' } });
    commit(box);
    box.write('dirty.txt', 'unsaved work\n');
    const { result, restore } = await observe(
      box,
      `git checkout -q dirty.txt && echo two > a.bat && ${GIT} commit -qam second`,
    );
    expect(keysOf(result)).toEqual(['a.bat', 'dirty.txt']);
    await restore();
    expect([box.read('a.bat'), box.read('dirty.txt')]).toEqual(['one\r\n', 'unsaved work\n']);
  });

  test('are named but not kept if they are huge, links, or past the first thousand', async () => {
    const box = await useSandbox({ files: { huge: Buffer.alloc(9_000_000) } });
    const { result } = await observe(box, 'rm huge; ln -s . link; mkdir z; cd z; touch $(seq 1000 1999)');
    expect(keysOf(result)).toHaveLength(999);
    expect(result.details.unrecorded).toEqual(['huge', 'link', 'z/1999']);
  });

  test('never count a file that git used to ignore as new', async () => {
    const box = await useSandbox({ files: { '.gitignore': 'data/\n*.log\n', 'data/precious': 'x', 'old.log': 'y' } });
    commit(box);
    const { result } = await observe(box, ': > .gitignore; git add -A');
    expect(keysOf(result)).toEqual(['.gitignore']);
  });

  test('are said to be unknown while git is too slow, which is tried again ever more rarely', async () => {
    const box = await useSandbox({ files: { 'a.txt': 'a', '../big-index': Buffer.alloc(2_000_000) } });
    commit(box);
    const slow = '*rev-parse*) echo ../big-index;; *status*) exec sleep 60;;';
    box.write('../bin/git', `#!/bin/sh\ncase "$*" in ${slow} esac\n`);
    sh(box, 'chmod +x ../bin/git');
    const { PATH } = process.env;
    vi.stubEnv('PATH', `${join(box.folder, 'bin')}:${PATH}`);
    vi.useFakeTimers({ toFake: ['Date'] });
    const failures = vi.spyOn(console, 'error').mockReturnValue();
    onTestFinished(() => void vi.useRealTimers().unstubAllEnvs().restoreAllMocks());
    const observer = new Observer(box.workspace);
    const afterPause = async (ms: number) => {
      vi.setSystemTime(Date.now() + ms);
      await observer.before('job');
      box.write('a.txt', `${Date.now()}`);
      return observer.after('job', join(box.folder, 'blobs'), Number.POSITIVE_INFINITY);
    };

    const tries = [];
    for (const ms of [0, 1999, 1, 3999]) {
      expect(await afterPause(ms)).toEqual({ details: { unobserved: true } });
      tries.push(failures.mock.calls.length);
    }
    expect(tries).toEqual([1, 1, 2, 2]);
    vi.stubEnv('PATH', PATH);
    expect(keysOf(await afterPause(1))).toEqual(['a.txt']);
  });

  test('are found without running git where there is no repository', async () => {
    const box = await useSandbox();
    writeFileSync(join(box.folder, 'git'), '#!/bin/sh\ntouch "$0.ran"', { mode: 0o755 });
    box.env.PATH = `${box.folder}:${box.env.PATH}`;
    expect(keysOf((await observe(box, 'touch a.txt')).result)).toEqual(['a.txt']);
    expect(readdirSync(box.folder)).not.toContain('git.ran');
  });

  test('are found in every root, after the shell process was killed', async () => {
    const command = 'echo x | tee a.txt ../second/b.txt; until [ -e ../go ]; do sleep 0.02; done';
    const box = await useSandbox({
      files: { 'a.txt': 'a', '../second/b.txt': 'b' },
      script: [call('shell', { command })],
    });
    rememberWorkspace(box.workspace, [join(box.folder, 'second')]);
    const id = await box.start('Go', { yes: true });
    await eventually(() => box.read('../second/b.txt') === 'x\n');
    await box.kill('shell');
    box.write('../go', '');
    await box.reaches(id, 'idle');
    await undo(await box.bus(), id, { observed: true });
    expect([box.read('a.txt'), box.read('../second/b.txt')]).toEqual(['a', 'b']);
  });
});
