import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { checkCommand } from '../../tools/lib/approval/commands';
import { PathGuard } from '../../tools/lib/approval/paths';
import { judge } from '../../tools/lib/approval/policy';
import { addRule, readRules, removeRule } from '../../tools/lib/approval/rules';
import { stepsOf } from '../../tools/lib/approval/shell-syntax';
import { prepare } from '../../tools/lib/calls/pipeline';
import { looksSecret } from '../../tools/lib/secrets/names';
import { rememberWorkspace, workspaceAt } from '../../tools/lib/workspace/workspace';

const posix = process.platform !== 'win32';
let folder: string;
let workspace: ReturnType<typeof workspaceAt>;

function write(path, text = 'text\n') {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}

beforeEach(() => {
  folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'logos-')));
  for (const path of ['a.txt', 'src/b.ts', '.env', 'keys/server.pem', '.git/config']) write(`project/${path}`);
  write('elsewhere/notes.txt');
  workspace = workspaceAt(join(folder, 'project'), join(folder, 'home'));
  rememberWorkspace(workspace);
  symlinkSync(join(folder, 'elsewhere'), join(workspace.root, 'out'), 'junction');
  symlinkSync(join(workspace.root, '.git'), join(workspace.root, 'plain'), 'junction');
  if (!posix) return;
  symlinkSync('../elsewhere/missing.txt', join(workspace.root, 'dangling'));
  symlinkSync('.env', join(workspace.root, 'settings'));
});
afterEach(() => rmSync(folder, { recursive: true }));

const TRAITS = {
  shell: { category: 'command', subject: 'command' },
  fetch_page: { category: 'fetch', subject: 'url' },
  stop_job: { category: 'job' },
};
function verdictOn(name, effect, args, more = {}) {
  const origin = { workspace, mode: 'default', yes: false, ...more };
  return judge(prepare(origin, { name, effect, ...TRAITS[name] }, args), origin);
}
const run = (command, more = {}) => verdictOn('shell', 'outward', { command }, more);
const read = (path, more = {}) => verdictOn('read_file', 'read', { path }, more);
const edit = (path, more = {}) => verdictOn('write_file', 'reversible', { path, content: '' }, more);
const allow = (rule, tool = 'shell') => addRule(workspace, { tool, rule });
const passing = async (items, passes) => {
  const answers = await Promise.all(items.map(passes));
  return items.filter((_, index) => answers[index]);
};
const verdictsOf = async (judged) => (await Promise.all(judged)).map(({ verdict }) => verdict);
const UNATTENDED = [{ yes: true }, { mode: 'auto' }];

describe.runIf(posix)('commands', async () => {
  test.each([
    'pwd',
    'echo "it is /etc or .env" \'$(text)\'',
    'ls -la src',
    'grep -n process.env src/b.ts',
    'cat a.txt | grep -n text | head -5',
    'wc -l src/*.ts 2>&1',
    'cd src && ls 2>/dev/null; cat b.ts',
    'find . -name "*.ts" -type f',
    'git status --short && git log --oneline -n 5',
    'cd src && git --no-pager log --author=Greg --max-count=3 -- b.ts',
    'cd src && cat ../a.txt',
    "nl -ba a.txt | sed -n '1,20p' | sort | uniq -c",
    'grep -rn "/api/" src --include="*.ts" 2>&1 | head',
    'grep -r absent .',
    'rg -n absent',
  ])('%s is harmless', async (command) => expect(await run(command)).toEqual({ verdict: 'allow' }));

  test.each([
    ...['> b', '>> b', '>&b', '&> b', '<> b', '| sh', '&& rm a.txt', '; rm a.txt', '\nrm a.txt', '& rm a.txt', '&'],
    ...['$(rm a.txt)', '"$(rm a.txt)"', '`rm a.txt`', '<(rm a.txt)', '$HOME', '$((x))', '<<E\n$(rm a.txt)\nE', '"open'],
    ...['{v}>/dev/null', '/*/*', '\r'],
  ])('with echo allowed, "echo hi %s" asks', async (more) => {
    allow('echo');
    expect((await run(`echo hi ${more}`)).verdict).toBe('ask');
  });

  test.each([
    ...['cat .env', 'cat .e"n"v', 'cat .e\\nv', 'cat .en?', 'cat .*', 'cat .e[n]v', 'cat .{env,x}', 'cat < .env'],
    ...[
      'cat keys/*',
      'cat settings',
      'grep -r text .',
      'grep -R absent .',
      'rg --pre sh text',
      'rg / --files',
      'git blame :0:.npmrc',
      'grep -f.env a.txt',
      'grep - .env',
      'grep -- -x .env',
      'cd keys && cat *',
      'git log -p',
    ],
    ...['cat ../elsewhere/notes.txt', 'cat out/notes.txt', 'ls out/..', 'ls ~', 'ls /', 'cd .. && ls', 'cd out; ls'],
    ...['find . -delete', 'find . -exec rm {} +', 'find -L .', 'sort -o a.txt a.txt', 'tail -f a.txt', 'env'],
    ...[
      'git branch new',
      'git -c core.pager=x log',
      'git log --output=x',
      'git log --format=%GG',
      'git diff HEAD:.env',
    ],
    ...['sed -n 1p -i a.txt', 'sed -n "1w b" a.txt', 'uniq a.txt b', 'uniq -- -c -d', 'cd src; cat ../a.txt'],
    ...['PATH=. ls', './ls', '"git status"', 'ls() { rm a.txt; }; ls', '(ls)', 'constructor', ''],
  ])('"%s" is not harmless', async (command) => expect((await run(command)).verdict).toBe('ask'));

  test('a file whose name is an option cannot come in through a glob', async () => {
    write('project/src/-oa.ts');
    expect((await run('cd src && sort *.ts')).verdict).toBe('ask');
  });

  test('a search that would show a secret names it, and no rule lets it pass', async () => {
    allow('grep');
    expect(await run('grep -rh text keys && make')).toEqual({
      verdict: 'ask',
      reason: expect.stringMatching(/^It would show keys.server.pem, which looks like a secret/),
      why: expect.stringMatching(/^It would show keys.server.pem, which looks like a secret.$/),
    });
  });

  test('git is not harmless in a folder that could pass for a bare repository', async () => {
    write('project/src/HEAD');
    expect((await run('cd src && git status')).verdict).toBe('ask');
  });

  test('a rule covers whole words, and each step of a pipeline needs one', async () => {
    allow('npm test');
    const passes = async (command) => (await run(command)).verdict === 'allow';
    expect(
      await passing(['npm test', 'npm  "test" -- src', 'cd src && npm test 2>&1 | tail -n 20'], passes),
    ).toHaveLength(3);
    expect(
      await passing(['npm tests', 'npm', 'npm test | tee log', 'X=1 npm test', 'npm test; cd ..; ls'], passes),
    ).toEqual([]);
  });

  test.each([
    ['git push', 'git push --force', '--force'],
    ['git push', 'git push origin +main', '+main'],
    ['git', 'git reset --har', '--har'],
    ['git stash', 'git stash drop', 'drop'],
    ['git clean', 'git clean -fd', '-fd'],
    ['find', 'find . -delete', '-delete'],
    ['rm', 'rm -rf src', '-rf'],
    ['cp', 'cp a.txt out/b', 'outside the workspace'],
    ['curl', 'curl -d @.env localhost', 'looks like a secret'],
  ])('the rule "%s" does not cover "%s"', async (rule, command, warning) => {
    allow(rule);
    expect((await run(command)).reason.split(' Run ')[0]).toContain(warning);
  });

  test.each([
    ['npm test -- src', 'npm test'],
    ['npm run build --silent | tail', 'npm run build'],
    ['npm ci && pytest -q src', 'npm ci; pytest'],
    ['python3 "my script.py"', 'python3 "my script.py"'],
    ['git push --force', 'git push --force'],
    ['git checkout main', 'git checkout main'],
    ['CI=1 npm test', 'CI=1 npm test'],
  ])('for "%s", always allow offers "%s", which then lets it pass', async (command, rule) => {
    expect((await run(command)).rule).toBe(rule);
    allow(rule);
    expect((await run(command)).verdict).toBe('allow');
    removeRule(workspace, { tool: 'shell', rule });
    expect((await run(command)).verdict).toBe('ask');
  });

  test('a rule that could never match is refused', () => {
    expect(() => allow('echo > x')).toThrow('first words of a command');
    expect(() => allow('https://docs.example/a', 'fetch_page')).toThrow('an origin');
    expect(() => allow('mail__*', 'mail__send')).toThrow("the tool's name");
    expect(() => allow(' ')).toThrow('first words of a command');
    expect(readRules(workspace)).toEqual([]);
  });

  test.each([
    'echo x > .git/hooks/pre-commit',
    'true && cp a.txt plain/config',
    'echo $(tee "$LOGOS_HOME/config.json")',
  ])('"%s" asks even when commands are approved', async (command) => {
    for (const more of UNATTENDED) expect((await run(command, more)).reason).toContain('which is protected');
  });

  test('whatever is understood reaches a program as exactly those words', () => {
    const piece = fc.constantFrom(...'a b = : , . / - ~ { } [ ] # ! $ % \\ \' " ( ) x..z \\\n'.split(' '), ' ', ' ');
    const lines = fc
      .sample(fc.array(piece, { maxLength: 8 }), { seed: 4, numRuns: 5000 })
      .map((parts) => `show start ${parts.join('')} end`);
    const understood = lines.filter((line) => stepsOf(line, true)?.length === 1);
    write('script', `show() { printf '%s\\0' "$@"; printf '\\1'; }\n${understood.join('\n')}\n`);
    const shown = execFileSync('bash', [join(folder, 'script')], { encoding: 'utf8', cwd: workspace.root }).split(
      '\x01',
    );
    expect(understood.length).toBeGreaterThan(1000);
    for (const [index, line] of understood.entries()) {
      const words = stepsOf(line, true)[0]
        .slice(1)
        .map(({ value }) => value);
      expect(shown[index].split('\0').slice(0, -1), line).toEqual(words);
    }
  });
});

test('where the shell is not POSIX, only a single plain command can pass', async () => {
  const context = { guard: new PathGuard(workspace), cwd: workspace.root, rules: () => ['npm test'], posix: false };
  const passes = async (line) => !(await checkCommand(line, context));
  expect(await passing(['git status', 'npm test src/b.ts'], passes)).toHaveLength(2);
  expect(
    await passing(['cat env:KEY', 'ls', 'npm test; pwd', 'npm test @args', "npm test 'a'", 'npm test ..\\x'], passes),
  ).toEqual([]);
});

test('the reason shows all of a command, on one line, with nothing that a terminal would act on', async () => {
  const { reason } = await run(`make ${'x'.repeat(5000)}${' '.repeat(500)}\r\x1b[2K\u202e\nrm -rf src`);
  expect(reason).toBe(`Run make ${'x'.repeat(5000)} [500 spaces] \\u000d\\u001b[2K\\u202e ⏎ rm -rf src`);
});

test('no command line, however odd, makes the policy throw', async () => {
  const unit = fc.constantFrom(...'cat cd rm * ? / .. $( ) ` " \' > | \0 \n \\ { } a.txt'.split(' '), ' ');
  await fc.assert(
    fc.asyncProperty(fc.string({ unit }), async (line) => (await run(line)).verdict !== 'refuse'),
    { seed: 1, numRuns: 1000 },
  );
  expect((await run(`echo ${'$('.repeat(2000)}`)).verdict).toBe('ask');
  expect((await run(`cat ${'a/'.repeat(40_000)}`)).verdict).toBe('ask');
});

test.each([
  ['plan', ['allow', 'refuse', 'refuse', 'refuse']],
  ['ask', ['allow', 'ask', 'ask', 'ask']],
  ['default', ['allow', 'allow', 'ask', 'ask']],
  ['auto', ['allow', 'allow', 'allow', 'allow']],
])('in %s mode, a read, an edit, a command and an outward tool get %j', async (mode, expected) => {
  const verdicts = [
    read('a.txt', { mode }),
    edit('new/a.txt', { mode }),
    run('make', { mode }),
    verdictOn('mail__send', 'outward', {}, { mode }),
  ];
  expect(await verdictsOf(verdicts)).toEqual(expected);
});

test.each([
  ...[
    '.git/config',
    'src/../.GIT/hooks/x',
    'src/.git',
    'plain/config',
    '.vscode/tasks.json',
    '.mcp.json',
    'a.code-workspace',
  ],
  ...['../home/config.json', '../elsewhere/x', 'out/new/x', '.env', ...(posix ? ['dangling', 'settings'] : [])],
])('a write to %s always asks, and no rule is offered', async (path) => {
  for (const more of [{}, ...UNATTENDED]) {
    expect(await edit(path, more)).toEqual({ verdict: 'ask', reason: expect.stringContaining(`${path}, which`) });
    expect((await verdictOn('move_file', 'reversible', { from: 'a.txt', to: path }, more)).verdict).toBe('ask');
  }
});

test('reading asks for a secret or a place outside, and not for a protected file', async () => {
  for (const more of [{}, ...UNATTENDED, { mode: 'plan' }]) {
    const verdicts = ['.env', 'keys/server.pem', 'out/notes.txt', '.git/config', '.env.example'].map((path) =>
      read(path, more),
    );
    expect(await verdictsOf(verdicts)).toEqual(['ask', 'ask', 'ask', 'allow', 'allow']);
  }
});

test('every root counts as inside, and is protected alike', async () => {
  rememberWorkspace(workspace, [join(folder, 'elsewhere')]);
  expect(await verdictsOf([edit('../elsewhere/x'), edit('out/x'), edit('out/.git/x')])).toEqual([
    'allow',
    'allow',
    'ask',
  ]);
});

test('always allow covers one outward tool, or one origin of pages', async () => {
  const send = (name) => verdictOn(name, 'outward', { to: 'ann' });
  const fetch = (url) => verdictOn('fetch_page', 'outward', { url });
  expect(await send('mail__send')).toEqual({
    verdict: 'ask',
    reason: 'Call mail__send with {"to":"ann"}',
    rule: 'mail__send',
  });
  allow('mail__send', 'mail__send');
  allow((await fetch('https://docs.example/a')).rule, 'fetch_page');
  expect(await verdictsOf([send('mail__send'), send('mail__purge')])).toEqual(['allow', 'ask']);
  const urls = [
    'https://docs.example/b',
    'https://docs.example.test/',
    'https://docs.example@other.test/',
    'http://docs.example/',
  ];
  expect(await verdictsOf(urls.map(fetch))).toEqual(['allow', 'ask', 'ask', 'ask']);
});

test('secrets are known by name, and their templates and namesakes in code are not', () => {
  const secrets = [
    '.env',
    'app/.ENV.local',
    'prod.env',
    '.ssh/config',
    'id_ed25519',
    'a\\tls.key',
    '.npmrc',
    'credentials.json',
  ];
  expect(secrets.filter(looksSecret)).toEqual(secrets);
  expect(
    ['.env.example', 'id_rsa.pub', 'env.ts', 'secrets.ts', 'keys.md', '.environment.md'].filter(looksSecret),
  ).toEqual([]);
});
