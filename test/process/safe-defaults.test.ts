/** The policy against real repositories and real programs. Every secret here is a dummy. */
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { judge } from '../../tools/lib/approval/policy';
import { addRule, readRules, removeRule } from '../../tools/lib/approval/rules';
import { rememberWorkspace, workspaceAt } from '../../tools/lib/workspace/workspace';
import { useFolder } from '../support/use-folder';

const SHELL = { name: 'shell', effect: 'outward', category: 'command', subject: 'command' };
const WRITE = { name: 'write_file', effect: 'reversible', category: 'create', context: ['readSet'] };
const COMMIT = 'git -c user.name=A -c user.email=a@example.com commit -qam change';

afterEach(() => void vi.unstubAllEnvs());

function project({ files = {}, setUp = '', home = '../home' } = {}) {
  const root = join(realpathSync.native(useFolder()), 'project');
  const write = (path, text = 'text\n', mode = 0o644) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
    chmodSync(join(root, path), mode);
  };
  for (const [path, text] of Object.entries({ 'a.txt': 'a\n', 'src/b.txt': 'b\n', ...files })) write(path, text);
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
  vi.stubEnv('PATH', dirname(rgPath) + delimiter + process.env.PATH);
  const sh = (line) => execFileSync('sh', ['-c', line], { cwd: root, encoding: 'utf8' });
  sh(`git init -qb main && git add -f . && ${COMMIT}\n${setUp}`);
  const workspace = workspaceAt(root, join(root, home));
  rememberWorkspace(workspace);
  const context = { workspace, mode: 'default', yes: false };
  const run = (command, { cwd, ...more } = {}) =>
    judge({ tool: SHELL, args: { command }, paths: cwd ? [cwd] : [] }, { ...context, ...more });
  const edit = (path) => judge({ tool: WRITE, args: { path }, paths: [path] }, { ...context, mode: 'auto' });
  const allowedBy = (verdictOn) => async (items, more) => {
    const verdicts = await Promise.all(items.map((item) => verdictOn(item, more)));
    return items.filter((_, index) => verdicts[index].verdict === 'allow');
  };
  const allow = (...rules) => rules.map((rule) => addRule(workspace, { tool: 'shell', rule }));
  return { root, workspace, write, sh, run, allow, passing: allowedBy(run), writable: allowedBy(edit) };
}

describe.runIf(process.platform !== 'win32')('with the default settings', () => {
  test('a program in the workspace is not harmless under a harmless name, and putting one on the PATH asks', async () => {
    const { root, write, run, passing, writable } = project();
    vi.stubEnv('PATH', `${root}/.venv/bin:.:${process.env.PATH}`);
    expect(await passing(['ls', 'cat a.txt', 'pwd'])).toHaveLength(3);
    write('.venv/bin/ls', '#!/bin/sh\n', 0o755);
    write('src/cat', '#!/bin/sh\n', 0o755);
    expect(await passing(['ls', 'cat a.txt', 'cd src && cat b.txt'])).toEqual(['cat a.txt']);
    expect((await run('ls')).why).toContain('.venv/bin/ls, which lies in the workspace');
    expect(await writable(['.venv/bin/pip3', 'git', '.venv/lib/a.py', 'a.txt'])).toEqual(['.venv/lib/a.py', 'a.txt']);
  });

  test.each([
    ['a hook under core.hooksPath', 'git config core.hooksPath hooks', 'hooks/post-index-change'],
    ['a hook that is a link', 'mkdir -p .git/hooks; ln -s ../../hook.sh .git/hooks/post-index-change', 'hook.sh'],
    ['a file monitor', 'git config core.fsmonitor ./watch.sh', 'watch.sh'],
    ['an included config', 'git config include.path ../team.cfg', 'team.cfg'],
    ['a file of attributes', 'git config core.attributesFile attributes', 'attributes'],
    ['a diff driver', 'git config diff.doc.textconv "sh tools/convert.sh"', 'tools/convert.sh'],
    ['a filter', 'git config filter.strip.clean tools/strip', 'tools/strip'],
  ])('%s is protected, and once it is there git needs a rule', async (_, setUp, path) => {
    const { write, sh, passing, writable, allow } = project();
    expect([await writable([path]), await passing(['git status'])]).toEqual([[path], ['git status']]);
    sh(setUp);
    expect(await writable([path, 'a.txt'])).toEqual(['a.txt']);
    expect(await passing([`cp a.txt ${path}`], { yes: true })).toEqual([]);
    write(path, '#!/bin/sh\n', 0o755);
    expect(await passing(['git status', 'git diff', 'ls'])).toEqual(['ls']);
    allow('git status');
    expect(await passing(['git status'])).toHaveLength(1);
  });

  test('usual set-ups of git leave it harmless, and a driver that can load the project does not', async () => {
    const setUp = 'git config filter.lfs.clean "git-lfs clean -- %f"; git config core.hooksPath .husky/_';
    const { sh, passing } = project({ files: { '.husky/_/pre-commit': '' }, setUp });
    expect(await passing(['git status', 'git diff', 'git -C src log -p', 'git remote -v', 'git grep b'])).toHaveLength(
      5,
    );
    sh('git config filter.notebook.clean "python3 -m strip"');
    expect(await passing(['git status'])).toEqual([]);
  });

  test("ripgrep's config and bash's start-up file count as configuration", async () => {
    const { root, write, passing, writable } = project();
    write('../outer.rc', '--smart-case\n');
    vi.stubEnv('RIPGREP_CONFIG_PATH', join(root, '../outer.rc'));
    expect(await passing(['rg a'])).toHaveLength(1);
    write('../outer.rc', '--pre=./filter\n');
    expect(await passing(['rg a'])).toEqual([]);
    vi.stubEnv('RIPGREP_CONFIG_PATH', 'rg.conf');
    expect([await passing(['rg a', 'ls']), await writable(['rg.conf'])]).toEqual([['ls'], []]);
    vi.stubEnv('BASH_ENV', join(root, 'env.sh'));
    expect([await passing(['ls']), await writable(['env.sh'])]).toEqual([[], []]);
  });

  test('files that make code run later are protected, and their namesakes are not', async () => {
    const ordinary = [
      'profile.ts',
      '.gitignore',
      'docs/claude.md',
      'CLAUDE.md',
      '.github/workflows/ci.yml',
      'package.json',
    ];
    const protectedPaths = [
      ...[
        '.bashrc',
        '.zshenv',
        '.gitconfig',
        '.gitattributes',
        'app/.envrc',
        'lefthook.yml',
        '.pre-commit-config.yaml',
      ],
      ...['.claude/settings.json', '.codex/config.toml', '.config/git/config', '.config/fish/config.fish', 'mise.toml'],
    ];
    expect(await project().writable([...protectedPaths, ...ordinary])).toEqual(ordinary);
  });

  test('a command is judged in its folder, and its paths where they really lead', async () => {
    const { root, run, passing, allow } = project({ files: { 'src/key.pem': 'hush', 'a/b/c/d': '' } });
    expect(await passing(['cat ../a.txt', 'cat b.txt', 'cat *', 'cat ../../x'], { cwd: 'src' })).toEqual([
      'cat ../a.txt',
      'cat b.txt',
    ]);
    expect((await run('ls', { cwd: '..' })).why).toMatch(/^It runs in \.\., which is outside/);
    expect((await run('make', { cwd: 'src' })).reason).toBe('It runs in src. Run make');
    expect(await passing(['echo x > config'], { cwd: '.git', yes: true })).toEqual([]);
    expect(await passing(['cd .git; cd hooks && touch x', 'cd src && touch x'], { yes: true })).toEqual([
      'cd src && touch x',
    ]);

    symlinkSync('..', join(root, 'a/up'));
    symlinkSync('a/up/../out', join(root, 'notes'));
    expect((await run('ls', { cwd: 'a/up/..' })).why).toContain('outside the workspace');
    allow('touch');
    expect(await passing(['touch notes', 'touch a/up/../x', 'touch a/up/x'])).toEqual(['touch a/up/x']);
  });

  test('with home as the workspace, no command shows the config or the state of Logos', async () => {
    const { workspace, write, passing } = project({ home: 'state' });
    write('state/config.json', '{"token": "hush"}');
    writeFileSync(join(workspace.stateDir, 'router.json'), '{"port": 1}');
    const commands = [
      'grep -r token .',
      'rg port',
      'cat state/config.json',
      'cat state/*/*/router.json',
      'rg token src',
    ];
    expect(await passing(commands)).toEqual(['rg token src']);
  });

  test('no rule lets a command show a secret or discard work', async () => {
    const { allow, passing, run } = project({
      files: { '.env': 'hush', list: '.env\n' },
      setUp: 'echo more >> .env; echo c >> a.txt',
    });
    allow(
      'git diff',
      'git switch',
      'git remote',
      'git checkout',
      'git stash',
      'git add',
      'git submodule',
      'rm -r dist',
    );
    const safe = [
      ...['git diff -M HEAD -- a.txt', 'git diff --stat', 'git switch -c topic', 'git remote add up ./src'],
      ...['git checkout main', 'git stash pop', 'git show HEAD:list', 'rm -r dist', 'git add a.txt && git status'],
    ];
    const unsafe = [
      ...[
        'git diff -M HEAD',
        'git diff --newer-option',
        'git diff --no-index src .',
        'git add -A && git diff --cached',
      ],
      ...['git switch --discard-changes main', 'git switch -C main', 'git remote remove origin', 'git stash clear'],
      ...[
        'git checkout .',
        'git checkout a.txt',
        'git checkout main src',
        'git checkout -- a.txt',
        'git checkout "*.txt"',
      ],
      ...[
        'grep -r --color=always hush .',
        'git grep -h hush',
        'git show HEAD:.env',
        'git stash show -p',
        'git submodule deinit src',
        'rm -r dist src',
      ],
    ];
    expect(await passing([...safe, ...unsafe])).toEqual(safe);
    expect(await run('git diff -M HEAD')).toMatchObject({
      why: expect.stringContaining('would show .env'),
      rule: undefined,
    });
  });

  test('whatever passes under wide rules prints no secret and loses no change', async () => {
    const files = { '.env': 'hush-1\n', 'src/key.pem': 'hush-2\n' };
    const setUp = `git branch other; echo hush-3 >> .env; ${COMMIT}; echo hush-4 >> .env; echo unsaved >> a.txt`;
    const { root, allow, passing } = project({ files, setUp });
    allow('git *', 'grep', 'rg', 'env', 'timeout');
    const among = (words) => fc.constantFrom(...words.split(' '));
    const line = (names, words) =>
      fc
        .tuple(fc.constantFrom(...names), fc.array(among(words), { maxLength: 4 }))
        .map((parts) => parts.flat().join(' '));
    const lines = fc.oneof(
      line(
        [
          'git diff',
          'git show',
          'git log',
          'git status',
          'git grep',
          'env git diff',
          'git -c a.b=c show',
          'git diff-files',
        ],
        '-p -M -C -v -u -R -1 -n -S -e --stat --raw --check --cc -s -- HEAD HEAD~1 other a.txt src . hush',
      ),
      line(
        ['grep', 'rg', 'timeout 5 grep'],
        '-r -R -rn -e -v -A -A1 -o -uu -p --color=always --hidden -g -h -c -- - hush . src .env a.txt',
      ),
      line(
        ['git checkout', 'git restore', 'git reset', 'git switch'],
        '-f -q -m --hard --discard-changes -- HEAD main a.txt .',
      ),
    );
    const allowed = [];
    for (const command of new Set(fc.sample(lines, { seed: 7, numRuns: 400 })))
      allowed.push(...(await passing([command])));
    expect(allowed.length).toBeGreaterThan(60);
    for (const command of allowed) {
      const { stdout } = spawnSync('sh', ['-c', command], {
        cwd: root,
        encoding: 'utf8',
        stdio: ['ignore', 'pipe', 'ignore'],
      });
      expect(stdout, command).not.toContain('hush-');
      expect(readFileSync(join(root, 'a.txt'), 'utf8'), command).toContain('unsaved');
    }
  }, 60_000);

  test('a diff after git add passes, unless a secret could have been staged', async () => {
    const { allow, passing, write } = project({ files: { '.gitignore': '.env\n' } });
    write('.env', 'hush');
    write('new.txt');
    allow('git add', 'git add -f', 'git stash', 'touch');
    const plain = ['git add -A && git diff --cached', 'cd src && git add .. && git diff HEAD'];
    const others = ['git add -f .', 'git stash pop', 'touch b && git add -A'].map(
      (first) => `${first} && git diff HEAD`,
    );
    expect(await passing([...plain, ...others])).toEqual(plain);
    write('key.pem', 'hush');
    expect(await passing([...plain, 'git diff --cached'])).toEqual(['git diff --cached']);
  });

  test('a folder of source is no secret because of its name, and the secrets in it still are', async () => {
    const files = { 'src/secrets/mask.ts': '', 'credentials/key.pem': 'hush', '.ssh/config': '', secrets: 'hush' };
    const { allow, passing } = project({ files });
    allow('npm test');
    const ordinary = ['ls src/secrets', 'ls src/*', 'npm test -- src/secrets', 'rg hush src/secrets'];
    const secret = ['cat secrets', 'ls .ssh', 'grep -r hush credentials', 'cat credentials/*'];
    expect(await passing([...ordinary, ...secret])).toEqual(ordinary);
  });

  test("a rule is offered for the version of a virtual environment's Python", async () => {
    const { root, write, run } = project();
    vi.stubEnv('PATH', `${root}/.venv/bin:${process.env.PATH}`);
    write('.venv/bin/python3', '#!/bin/sh\n', 0o755);
    expect(await run('python3 --version')).toMatchObject({ verdict: 'ask', rule: 'python3 --version' });
  });

  test('a version and /dev/null need no question', async () => {
    const { allow, passing } = project();
    allow('curl http://localhost:3000');
    const quiet = [
      'node -v',
      'git --version',
      'python3 -V',
      'curl -s -o /dev/null -w "%{http_code}" http://localhost:3000/a?b=1',
    ];
    const others = [
      'node -v a.js',
      'python3 -v',
      'yarn --version',
      'curl -o page http://localhost:3000',
      'grep -o /dev/null .env',
    ];
    expect(await passing([...quiet, ...others])).toEqual(quiet);
  });

  test.each([
    ['node --test tests/one.js', 'node --test', 'node --test tests/two.js', 'node tests/two.js'],
    [
      'curl -s http://localhost:3000/a',
      'curl http://localhost:3000',
      'curl -i http://localhost:3000/b',
      'curl http://localhost:3000 http://b.test',
    ],
    ['curl https://a.test/x', 'curl https://a.test', 'curl -sS https://a.test', 'curl https://a.test -X DELETE'],
    ['git remote add up ./src', 'git remote add', 'git remote add down ./src', 'git remote remove up'],
    ['git commit -am "Fix /a: drop .env"', 'git commit', 'git commit -m other', 'git commit --no-verify -m x'],
    ['git commit -m "A b" --amend', 'git commit --amend', 'git commit --amend --no-edit', 'git commit --amend -n'],
    ['python3 -m pytest tests/a.py -k b', 'python3 -m pytest', 'python3 -m pytest -q', 'python3 -m http.server'],
    [
      'uv run python manage.py test shop',
      'uv run python manage.py test',
      'uv run python manage.py test',
      'uv run python manage.py flush',
    ],
    ['npx vitest run a.test.ts', 'npx vitest', 'npx vitest run', 'npx other'],
    ['gh pr view 12', 'gh pr view', 'gh pr view 13', 'gh pr merge 13'],
    ['docker compose down', 'docker compose down', 'docker compose down', 'docker compose down -v'],
    ['rm -rf dist', 'rm -rf dist', 'rm -rf dist', 'rm -rf dist src'],
  ])('for %s the rule %s is offered, which covers %s and not %s', async (command, rule, covered, other) => {
    const { run, allow, passing } = project();
    expect((await run(command)).rule).toBe(rule);
    allow(rule);
    expect(await passing([command, covered, other])).toEqual([command, covered]);
  });

  test('no rule is offered that would serve once, show a secret, or allow anything', async () => {
    const { run } = project();
    for (const command of ['node -e "console.log(1)"', 'cat .env', 'echo ls | sh', 'git', 'env', 'npm run', 'rm -r *'])
      expect(await run(command), command).toMatchObject({ verdict: 'ask', rule: undefined });
  });

  test('a rule that is offered can be stored, and then lets the command pass', async () => {
    const { run, workspace } = project();
    const programs = [
      'git',
      'git push',
      'git stash',
      'npm',
      'npm run',
      'node',
      'curl',
      'rm',
      'CI=1 make',
      'timeout 5',
      './x.sh',
      'sed',
    ];
    const word = fc.constantFrom(
      ...'test drop -f -m --force --x=1 a.txt *.txt ../b http://a.test/b "c d" -o /dev/null'.split(/ (?!d")/),
    );
    const command = fc
      .tuple(fc.constantFrom(...programs), fc.array(word, { maxLength: 3 }))
      .map((parts) => parts.flat().join(' '));
    const offered = [];
    for (const line of new Set(fc.sample(command, { seed: 3, numRuns: 200 }))) {
      const { rule } = await run(line);
      if (!rule) continue;
      offered.push(rule);
      addRule(workspace, { tool: 'shell', rule });
      expect((await run(line)).verdict, `${line} with ${rule}`).toBe('allow');
      removeRule(workspace, { tool: 'shell', rule });
    }
    expect(offered.length).toBeGreaterThan(60);
  }, 60_000);

  test('a star in a rule works, and a rule that could not is refused with the reason', async () => {
    const { allow, passing, workspace } = project();
    allow('npm run *', 'pnpm test:*', 'rm -r build/*');
    const covered = ['npm run build', 'npm run lint -- src', 'pnpm test', 'pnpm test:unit', 'rm -r build/a'];
    const others = ['npm install', 'npm run a --script-shell=x', 'npm run a .env', 'pnpm tests', 'rm -r build/../src'];
    expect(await passing([...covered, ...others])).toEqual(covered);
    const refused = [
      ['*', 'name of a program'],
      ['cd src', 'needs no rule'],
      ['https://nodejs.org', 'fetch_page'],
      ['git cat-file', 'would show a secret'],
      ['git lfs *', 'discard work'],
      ['Bash(npm test)', 'first words'],
    ];
    for (const [rule, reason] of refused) expect(() => allow(rule), rule).toThrow(reason);
    expect(readRules(workspace)).toHaveLength(3);
  });

  test('a mask is never sent to a command', async () => {
    const { run } = project();
    expect(await run('echo KEY=[masked:0a1b2c] >> a.txt', { yes: true })).toMatchObject({ verdict: 'refuse' });
  });

  test('while a slow git is tried out, the process goes on working, and then the command asks', async () => {
    const { root, write, run, allow } = project();
    const real = execFileSync('which', ['git'], { encoding: 'utf8' }).trim();
    write(
      '../bin/git',
      `#!/bin/sh\ncase "$*" in *--name-only*) touch "${root}/began"; until [ -e "${root}/end" ]; do sleep 0.05; done; exit 1;; esac\nexec ${real} "$@"\n`,
      0o755,
    );
    vi.stubEnv('PATH', join(root, '../bin') + delimiter + process.env.PATH);
    allow('git diff');
    let settled = false;
    const verdict = run('git diff').finally(() => {
      settled = true;
    });
    await expect.poll(() => existsSync(join(root, 'began')), { timeout: 10_000 }).toBe(true);
    expect(settled).toBe(false);
    write('end');
    expect((await verdict).why).toContain('could not find out');
  });
});
