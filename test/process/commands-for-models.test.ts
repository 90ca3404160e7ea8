/** What a model meets when it runs commands: their folder, their jobs, no prompts, and output that is worth reading. */
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runningIds } from '../../router/supervisor/processes';
import { forkSession } from '../../tools/lib/sessions/fork';
import { listenOnLoopback } from '../support/loopback';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const until = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;

describe.runIf(process.platform !== 'win32')('commands', () => {
  test('run in their cwd or not at all, and their output is cut without hiding a failure', async () => {
    const tests = (from) => `seq -f ' ✓ test %g' ${from} ${from + 1999}`;
    const box = await useSandbox({
      files: { 'out/root': '', 'web/out/web': '', 'long.txt': 'a line\n'.repeat(3000) },
      script: [
        call('shell', { command: 'rm -r out', cwd: 'wbe' }),
        call('shell', { command: 'rm -r out', workdir: 'web' }),
        call('shell', { command: `for n in $(seq 100); do printf '\\r%d%%' $n; done; echo` }),
        call('shell', { command: tests(1) }),
        call('read_output', { id: 'c4' }),
        call('shell', { command: `${tests(1)}; echo 'FAIL adds'; echo '  expected 2'; ${tests(3000)} || true` }),
        call('shell', { command: 'cat long.txt' }),
      ],
    });
    const id = await box.run();
    const [missing, , bar, passed, whole, failed, file] = box.model.results();
    expect(missing).toContain('there is no folder wbe');
    expect(['out', 'web/out'].map((path) => existsSync(join(box.root, path)))).toEqual([true, false]);
    expect(box.entries(id, 'result')[1].observed.changes).toMatchObject([{ key: 'web/out/web' }]);
    expect(bar).toBe('100%\n');
    expect(passed).toMatch(/^ ✓ test 1\n.*read_output.* ✓ test 2000\n$/s);
    expect([passed.length < 6500, whole.split('\n').length, file]).toEqual([true, 2001, box.read('long.txt')]);
    expect([failed.length < 7000, failed.includes('FAIL adds\n  expected 2\n')]).toEqual([true, true]);
  });

  test('wait for no editor and no password', async () => {
    const env = { EDITOR: 'sleep 600;', GIT_EDITOR: 'sleep 600;', GIT_ASKPASS: '/bin/cat', no_proxy: '127.0.0.1' };
    const box = await useSandbox({ env });
    const history = `git init -qb main && git config user.name Ann && git config user.email ann@example.test
      git config sequence.editor 'sleep 600;' && git config commit.gpgsign false && git config credential.helper ''
      echo 1 > a && git add a && git commit -qm one && git branch side && echo 2 > a && git commit -qam two
      git checkout -q side && echo 3 > a && git commit -qam three`;
    execSync(history, { cwd: box.root });
    const server = createServer((_, response) => response.writeHead(401, { 'www-authenticate': 'Basic' }).end());
    box.onDispose(() => server.close());
    const { peer } = await box.bus();
    const run = async (command) => {
      const { text, details } = await peer.call('shell', { command, timeout_seconds: 20 });
      expect(details.job).toBeUndefined();
      return text;
    };

    expect(await run('git rebase main; git add a; git rebase --continue')).toContain('Successfully rebased');
    expect(await run('git rebase -i main')).toContain('the todo list is left as it is');
    expect(await run('echo 4 > a; git commit -a')).toMatch(/Use -m.*\[Exit code 1\.\]$/s);
    expect(existsSync(join(box.root, '.git/index.lock'))).toBe(false);
    expect(await run(`git fetch ${await listenOnLoopback(server)}`)).toContain('terminal prompts disabled');
    expect(await run('read -r key <&2 || echo no keys')).toBe('no keys\n');
  });

  test('in the background give their first output, then only what is new, even across a crash', async () => {
    const box = await useSandbox();
    const { peer } = await box.bus();
    const session = { id: 'mine', blobs: box.paths('mine').blobs };
    const command = `sleep 1.2; echo starting; ${until('a')}; printf 'Rea\\033[1m'; sleep 0.1; echo dy; ${until('b')}; echo bye`;
    const { text, details } = await peer.call('shell', { command, background: true }, { session });
    expect(text).toMatch(/^starting\n\[Still running as job/);
    const check = async (args = {}, options = {}) =>
      (await peer.call('check_job', { job: details.job, ...args }, { session, ...options })).text;

    expect(await check({ wait_for: 'ready', wait_seconds: 0.1 })).toBe(
      '[No new output. "ready" has not appeared. Still running.]',
    );
    const ready = check({ wait_for: 'ready' }, { id: 'first' });
    box.write('a', '');
    expect(await ready).toBe('Rea\x1b[1mdy\n[Still running.]');
    await box.kill('shell');
    expect(await check({}, { id: 'first' })).toBe(await ready);
    box.write('b', '');
    expect(await check({ wait_seconds: 60 }, { session: undefined })).toMatch(/^starting\n.*bye\n/s);
    expect(await check({ wait_for: 'never' })).toBe('bye\n["never" has not appeared. Exit code 0.]');
  });

  test('that end or are stopped as jobs are told to the model once, unless it has seen that itself', async () => {
    const box = await useSandbox();
    const job = (command) => ['shell', { command, timeout_seconds: 0.01 }];
    box.model.script = [{ calls: [job(`${until('go')}; echo crashed; exit 3`), job('sleep 600'), job('sleep 601')] }];
    const id = await box.run();
    const [crashing, stopped, own] = box.entries(id, 'result').map(({ details }) => details.job);
    const fork = await forkSession(box.workspace, id, box.entries(id).length);
    box.write('go', '');
    await (await box.bus()).peer.call('stop_job', { job: stopped });
    await eventually(() => !runningIds(box.stateDir).includes(`job:${crashing}`));

    box.model.script = [{}, {}, call('stop_job', { job: own })];
    for (const [session, text] of [
      [id, 'More'],
      [id, 'Again'],
      [fork, 'Fork'],
    ]) {
      await box.steer(session, { type: 'input', text });
      await box.reaches(session, 'idle');
    }
    expect(box.entries(id, 'notice').map(({ text }) => text)).toEqual([
      expect.stringMatching(new RegExp(`${crashing} .*Exit code 3\\.\n.*\n> crashed$`)),
      expect.stringMatching(new RegExp(`${stopped} "sleep 600": Stopped`)),
    ]);
    expect(JSON.stringify(box.model.requests[2].messages)).toContain('> crashed');
    expect(box.entries(fork, 'notice')).toHaveLength(3);
  });
});
