import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { judge } from '../../tools/lib/approval/policy';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const shell = (command) => call('shell', { command });

test('a secret and a protected file ask even with --yes, and a denial reaches the model with its reason', async () => {
  const script = [
    call('read_file', { path: '.env' }),
    call('write_file', { path: '.vscode/tasks.json', content: '{}' }),
  ];
  const box = await useSandbox({ files: { '.env': 'hush' }, script });
  const id = await box.start('Go', { yes: true, settings: { mode: 'auto' } });
  await box.answer(id, false, { text: 'Use .env.example' });
  await eventually(() => box.entries(id, 'ask').length === 2);
  await box.answer(id, false);
  await box.reaches(id, 'idle');
  expect(box.model.results()[0]).toContain('Use .env.example');
  expect(JSON.stringify(box.entries(id))).not.toContain('hush');
  expect(existsSync(join(box.root, '.vscode'))).toBe(false);
});

async function passingIn({ workspace }, commands) {
  const tool = { name: 'shell', effect: 'outward', category: 'command', subject: 'command' };
  const passing = [];
  for (const command of commands) {
    const { verdict } = await judge({ tool, args: { command }, paths: [] }, { workspace, mode: 'default', yes: false });
    if (verdict === 'allow') passing.push(command);
  }
  return passing;
}

describe.runIf(process.platform !== 'win32')('commands', () => {
  test('a pending approval survives a kill of everything, and its rule serves later sessions until it is removed', async () => {
    const box = await useSandbox({ script: [shell('ls'), shell('mkdir one')] });
    const id = await box.start();
    await box.reaches(id, 'waiting');
    await box.killAll();
    expect(existsSync(join(box.root, 'one'))).toBe(false);
    expect((await box.logos('approve', id, '--always')).code).toBe(0);
    await box.reaches(id, 'idle');
    expect(box.entries(id, 'ask')).toMatchObject([{ reason: 'Run mkdir one', rule: 'mkdir' }]);

    box.model.script = [shell('mkdir two')];
    await box.run('Go', { yes: false });
    expect(['one', 'two'].map((name) => existsSync(join(box.root, name)))).toEqual([true, true]);
    const useless = await box.logos('rules', '--add', 'write_file', '--tool', 'write_file');
    expect(useless.stderr).toContain('No rule covers write_file');
    expect((await box.logos('rules')).stdout).toMatch(/^TOOL +RULE\nshell +mkdir\n$/);
    expect((await box.logos('rules', '--remove', 'mkdir')).code).toBe(0);
    await box.reaches(await box.start(), 'waiting');
  });

  test('a slow dry run is explained and can be stopped, and a program cannot be planted on the PATH', async () => {
    const files = {
      '../bin/grep': '#!/bin/sh\nwhile [ -e held ]; do sleep 0.1; done\n',
      held: '',
      '.venv/bin/pip3': '',
    };
    const env = { PATH: `.venv/bin:../bin:${process.env.PATH}` };
    const box = await useSandbox({ files, env, script: [shell('grep -r a .')] });
    chmodSync(join(box.root, '../bin/grep'), 0o755);
    const slow = await box.start();
    await eventually(async () => (await box.status(slow)).reason?.startsWith('Checking whether'), 'the reason');
    await box.steer(slow, { type: 'stop' });
    await box.reaches(slow, 'stopped');
    rmSync(join(box.root, 'held'));
    expect([box.entries(slow, 'ask'), box.entries(slow, 'dispatch')]).toEqual([[], []]);

    box.model.script = [call('move_file', { from: '.venv/bin/pip3', to: '.venv/bin/ls' })];
    const planting = await box.start();
    const { reason } = await eventually(() => box.entries(planting, 'ask')[0], 'a question');
    expect(reason).toContain('.venv/bin/ls, which is protected');
  });

  test('a command cannot approve through logos', async () => {
    const box = await useSandbox({ script: [shell('touch approved')] });
    const waiting = await box.start();
    await box.reaches(waiting, 'waiting');
    const attempts = [
      `approve ${waiting}`,
      `resume ${waiting} --yes`,
      `call shell '{"command": "touch approved"}'`,
      'rules --add touch',
    ];
    const logos = `"${process.execPath}" "${join(box.runtime, 'logos.js')}"`;
    box.model.script = [shell(attempts.map((attempt) => `${logos} ${attempt}`).join('; '))];
    await box.run();
    expect(box.model.results()[0].match(/A command run by a session cannot/g)).toHaveLength(attempts.length);
    expect([(await box.status(waiting)).state, existsSync(join(box.root, 'approved'))]).toEqual(['waiting', false]);
  });

  test('git diff, show and log, and ripgrep, are harmless unless they would show a secret', async () => {
    const box = await useSandbox({ files: { 'src/a.txt': 'a', '.env': 'hush' } });
    const commit = 'git -c user.name=A -c user.email=a@example.com -c commit.gpgsign=false commit -qam change';
    const setUp = `git init -q && git add -f . && ${commit} && echo b >> src/a.txt && ${commit} && echo c >> src/a.txt`;
    execFileSync('sh', ['-c', setUp], { cwd: box.root });
    vi.stubEnv('PATH', join(box.runtime, 'native') + delimiter + process.env.PATH);
    onTestFinished(() => void vi.unstubAllEnvs());
    const harmless = [
      ...['git diff', 'git diff --check', 'git diff HEAD~1 -U5', 'cd src && git diff a.txt', 'git show --format=%s'],
      ...['git show HEAD:src/a.txt', 'git log -p -1', 'git log -p --graph src', 'git log --stat'],
      ...['rg hush', 'rg -n -g "*.txt" b', 'rg --files --hidden'],
    ];
    const telling = [
      ...['git show HEAD~1', 'git show --oneline HEAD~1', 'git show HEAD:.env', 'git log -p', 'git log -pn5 --oneline'],
      ...['rg --hidden hush', 'rg -g "*" hush', 'rg --hidden -v other', 'rg --hidden -- hush --files .'],
    ];
    expect(await passingIn(box, [...harmless, ...telling])).toEqual(harmless);
    box.write('.env', 'changed');
    expect(await passingIn(box, ['git diff', 'cd src && git diff -w'])).toEqual([]);
  });

  test('in a package of a larger repository, git is harmless unless it would show the files of another', async () => {
    const box = await useSandbox({ files: { 'a.txt': 'a', '../other/b.txt': 'b' } });
    const commit = 'git -c user.name=A -c user.email=a@example.com -c commit.gpgsign=false commit -qm first';
    const setUp = `git init -q && git add project other && ${commit} && echo c >> project/a.txt`;
    execFileSync('sh', ['-c', setUp], { cwd: box.folder });
    const [head, blob] = execFileSync('git', ['rev-parse', 'HEAD', 'HEAD:other/b.txt'], {
      cwd: box.folder,
      encoding: 'utf8',
    }).split('\n');
    const harmless = [
      `git show ${head} .`,
      'git status',
      'git log --oneline',
      'git branch',
      'git diff',
      'git show HEAD .',
      'git blame a.txt',
    ];
    const telling = [
      `git diff ${blob} a.txt`,
      ...['git show', 'git log -p', 'git show HEAD:other/b.txt', 'git blame ../other/b.txt'],
      ...['git diff HEAD:other/b.txt a.txt', 'git diff HEAD:other/b.txt HEAD:project/a.txt'],
    ];
    expect(await passingIn(box, [...harmless, ...telling])).toEqual(harmless);
    box.write('../other/b.txt', 'changed');
    expect(await passingIn(box, ['git diff', 'git diff .'])).toEqual(['git diff .']);
  });
});
