import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { isAlive, runningIds } from '../../router/supervisor/processes';
import { stopBus } from '../../tools/lib/client/bus';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

/** Counts its runs, and ends when the test lets it. */
const GATED = 'echo ran >> count; echo before; until [ -e go ]; do sleep 0.02; done; echo after; exit 3';
/** Starts a child that ignores SIGTERM and one in a process group of its own, and writes down the three pids. */
const TREE = `(trap '' TERM; sleep 600) & a=$!; set -m; sleep 600 & echo $$ $a $! > p; echo started; mv p pids; wait`;

const runners = (box) => runningIds(box.stateDir).filter((id) => id.startsWith('job:'));
const appears = (box, path) => eventually(() => existsSync(join(box.root, path)), path);
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

/** A container's first process may leave the dead unreaped. */
function lives(pid) {
  try {
    return process.platform === 'linux' ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')) : isAlive(pid);
  } catch {
    return false;
  }
}

async function treeOf(box) {
  await appears(box, 'pids');
  const pids = box.read('pids').trim().split(' ').map(Number);
  expect(pids.filter(lives)).toHaveLength(3);
  return pids;
}

describe.runIf(process.platform !== 'win32')('commands', () => {
  test('output and exit status come back whole, whatever the command does with its streams', async () => {
    const box = await useSandbox();
    const { peer } = await box.bus();
    let live = '';
    const run = (command) => peer.call('shell', { command }, { onProgress: ({ text }) => (live += text) });

    const split = await run(
      `printf '\\342\\202'; sleep 0.05; printf '\\254 \\377\\n'; until [ -e never ] || [ $((++n)) = 5 ]; do sleep 0.05; done`,
    );
    expect([split.text, live]).toEqual(['€ �\n', '€ �\n']);
    expect(await run('echo a; echo b >&2; echo c; exit 3')).toEqual({
      text: 'a\nb\nc\n[Exit code 3.]',
      isError: true,
      details: { exitCode: 3 },
    });
    expect((await run('cat; read -r line || echo no input; pwd')).text).toBe(`no input\n${box.root}\n`);
    expect((await run('true')).text).toBe('[No output. Exit code 0.]');
    expect(await run('kill -KILL $$')).toMatchObject({ text: '[No output. Killed by SIGKILL.]', isError: true });
    await expect(run('a\0b')).rejects.toThrow('NUL');
    await expect(run('x'.repeat(200_000))).rejects.toThrow('write a script file');
    await eventually(() => readdirSync(join(box.stateDir, 'jobs')).length === 0, 'the jobs to be cleared away');
    expect(readdirSync(join(box.stateDir, 'run')).filter((name) => name.startsWith('job'))).toEqual([]);
  });

  test('colours are kept for the person, and left out for the model', async () => {
    const box = await useSandbox({ script: [call('shell', { command: 'printf "\\033[31mfailed\\033[0m"' })] });
    const id = await box.run();
    expect([box.entries(id, 'result')[0].text, ...box.model.results()]).toEqual(['\x1b[31mfailed\x1b[0m', 'failed']);
  });

  test('a flood of output keeps its start and its end, and little disk', async () => {
    const box = await useSandbox();
    const { peer } = await box.bus();
    const command =
      'echo first; yes é€ | head -c 120000000; echo last; touch done; until [ -e go ]; do sleep 0.02; done';
    const result = peer.call('shell', { command });
    await appears(box, 'done');
    const bytes = filesIn(join(box.stateDir, 'jobs')).map(
      (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0,
    );
    expect(bytes.reduce((a, b) => a + b)).toBeLessThan(1_500_000);
    box.write('go', '');
    const { text } = await result;
    const [, gap] = /^first\n[é€\n]+\[(\d+) bytes of output were not kept\.\][é€\n]+last\n$/.exec(text);
    expect(Number(gap)).toBeGreaterThan(119_000_000);
  });

  test('past its time limit a command goes on as a job, which a new shell process can check on', async () => {
    const box = await useSandbox();
    const { peer } = await box.bus();
    const { text, details } = await peer.call('shell', { command: GATED, timeout_seconds: 0.2 });
    const args = JSON.parse(/check_job (\{.*\})/.exec(text)[1]);
    expect(details).toEqual({ exitCode: null, job: args.job });
    await box.kill('shell');
    expect(await peer.call('check_job')).toMatch(new RegExp(`^${args.job} .*Still running`));
    const other = { session: { id: 'other', blobs: box.folder } };
    await expect(peer.call('stop_job', { job: args.job }, other)).rejects.toThrow('There is no job');
    box.write('go', '');
    const rest = await peer.call('check_job', { ...args, wait_seconds: 60 });
    expect(text.split('[')[0] + rest.text).toBe('before\nafter\n[Exit code 3.]');
  });

  test.each(['sleep 600 &', 'sleep 600 >/dev/null 2>&1 &'])(
    'what "%s" leaves behind is a job that can be stopped',
    async (start) => {
      const box = await useSandbox();
      const { peer } = await box.bus();
      const { text, details } = await peer.call('shell', { command: `${start} echo $!` });
      const pid = Number.parseInt(text, 10);
      expect([details.exitCode, lives(pid)]).toEqual([0, true]);
      await peer.call('stop_job', { job: details.job });
      expect(lives(pid)).toBe(false);
    },
  );

  test("Stop ends the whole tree, and the session's background jobs", async () => {
    const script = [call('shell', { command: 'sleep 600', timeout_seconds: 0.1 }), call('shell', { command: TREE })];
    const box = await useSandbox({ script });
    const id = await box.start('Go', { yes: true });
    const pids = await treeOf(box);
    expect(runners(box)).toHaveLength(2);
    await box.steer(id, { type: 'stop' });
    await box.reaches(id, 'stopped');
    await eventually(() => !pids.some(lives) && runners(box).length === 0);
  });

  test('taking the bus down ends the tree, and Resume reports that without running it again', async () => {
    const box = await useSandbox({ script: [call('shell', { command: `echo ran >> count; ${TREE}` })] });
    const id = await box.start('Go', { yes: true });
    const pids = await treeOf(box);
    await stopBus(box.stateDir);
    expect(pids.filter(lives)).toEqual([]);
    await box.steer(id, { type: 'resume' });
    await box.reaches(id, 'idle');
    expect(box.model.results()[0]).toMatch(/^started\n.*\[Stopped before it finished\.\]$/s);
    expect(box.read('count')).toBe('ran\n');
  });

  test.each([
    ['the shell process', (box) => box.kill('shell')],
    ['the harness', (box, id) => box.kill(`session:${id}`)],
    ['all but the runner', (box) => box.killAll((id) => id.startsWith('job:'))],
  ])('killing %s loses nothing and runs nothing twice', async (_, kill) => {
    const box = await useSandbox({ script: [call('shell', { command: GATED })] });
    const id = await box.start('Go', { yes: true });
    await appears(box, 'count');
    await kill(box, id);
    box.write('go', '');
    await eventually(() => runners(box).length === 0);
    await box.steer(id, { type: 'resume' });
    await box.reaches(id, 'idle');
    expect(box.model.results()).toEqual(['before\nafter\n[Exit code 3.]']);
    expect(box.read('count')).toBe('ran\n');
  });

  test.each([
    ['the runner', (box) => box.kill(runners(box)[0])],
    ['everything', (box) => box.killAll()],
  ])('killing %s ends the tree, and the person is asked with the output so far', async (_, kill) => {
    const box = await useSandbox({ script: [call('shell', { command: `echo ran >> count; ${TREE}` })] });
    const id = await box.start('Go', { yes: true });
    const pids = await treeOf(box);
    await eventually(() => box.entries(id, 'delta').length > 0);
    await kill(box);
    await eventually(() => !pids.some(lives));
    await box.steer(id, { type: 'resume' });
    await box.answer(id, false);
    await box.reaches(id, 'idle');
    expect(box.entries(id, 'ask')).toMatchObject([{ kind: 'unknown', detail: 'started\n' }]);
    expect(box.read('count')).toBe('ran\n');
  });

  test('commands run once each while the shell process is killed at any stage of their start', async () => {
    const box = await useSandbox();
    const { peer } = await box.bus();
    for (const delay of [0, 10, 40]) {
      await peer.call('shell', { command: 'true' });
      const names = ['a', 'b', 'c'].map((name) => name + delay);
      const results = names.map((name) => peer.call('shell', { command: `echo ran >> ${name}; echo ${name}` }));
      await new Promise((resolve) => setTimeout(resolve, delay));
      await box.kill('shell');
      expect((await Promise.all(results)).map(({ text }) => text.trim())).toEqual(names);
    }
    await eventually(() => runners(box).length === 0);
    expect(readdirSync(box.root).map((name) => box.read(name))).toEqual(Array(9).fill('ran\n'));
  });

  test("a command gets the person's environment, but no key or token, and neither reaches a file", async () => {
    const env = { OPENAI_API_KEY: 'sk-well-known-1', MY_KEY: 'sk-configured-2', MINE: 'kept' };
    const box = await useSandbox({ env, script: [call('shell', { command: 'env' })] });
    // The bus starts before the config says that MY_KEY is a key.
    await box.bus();
    box.configure({ endpoints: { test: { api: 'openai-compatible', baseUrl: box.model.url, apiKeyEnv: 'MY_KEY' } } });
    const id = await box.run();
    const [{ text }] = box.entries(id, 'result');
    const shown = box.model.results()[0];
    expect(text).toBe(shown);
    const { token } = JSON.parse(readFileSync(join(box.stateDir, 'router.json'), 'utf8'));
    expect(shown.split('\n')).toEqual(expect.arrayContaining(['MINE=kept', `LOGOS_SESSION=${id}`]));
    for (const secret of [token, 'OPENAI_API_KEY', 'MY_KEY', 'ELECTRON_RUN_AS_NODE', 'NODE_CHANNEL'])
      expect(shown).not.toContain(secret);
    await stopBus(box.stateDir);
    expect(
      filesIn(box.stateDir).filter((path) => /sk-(well-known-1|configured-2)/.test(readFileSync(path, 'utf8'))),
    ).toEqual([]);
  });
});

test("a network's own certificates reach commands, and a model client that the supervisor has restarted", async () => {
  const box = await useSandbox({
    files: { 'ca.pem': rootCertificates[0] },
    script: [call('shell', { command: 'env' })],
  });
  box.env.NODE_EXTRA_CA_CERTS = join(box.root, 'ca.pem');
  const setting = `NODE_EXTRA_CA_CERTS=${box.env.NODE_EXTRA_CA_CERTS}`;
  await box.bus();
  await box.kill('model');
  await box.run('Go', { yes: true });
  expect(box.model.results()[0].match(/^.*EXTRA_CA_CERTS.*$/gm)).toEqual([setting]);
  if (process.platform === 'linux')
    expect(readFileSync(`/proc/${box.pid('model')}/environ`, 'utf8').split('\0')).toContain(setting);
});
