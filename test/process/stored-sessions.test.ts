import { appendFileSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listSessions } from '../../tools/lib/sessions/list';
import { call } from '../support/scripted-model';
import { TranscriptBuilder } from '../support/transcripts';
import { midCommand, useSandbox } from '../support/use-sandbox';

const script = [call('write_file', { path: 'a.txt', content: 'héllo' })];

test('verify names the first line that breaks each of I1 to I4', async () => {
  const box = await useSandbox();
  const builder = new TranscriptBuilder();
  builder.input('Go');
  builder.round('the real result');
  builder.finish();
  const { lines } = builder;
  const edited = (line: number, change) =>
    lines.with(line - 1, JSON.stringify({ ...JSON.parse(lines[line - 1]), ...change }));
  const cases = [
    [lines, /OK: 10 entries/],
    [edited(5, { request: 2 }), /Line 5 .*I1/],
    [edited(6, { seq: 4 }), /Line 6 .*I2/],
    [lines.toSpliced(6, 1), /Line 7 .*I3.*no result/],
    [lines.toSpliced(7, 0, edited(7, { seq: 8 })[6]), /Line 8 .*I3.*already/],
    [edited(7, { text: 'a forged result' }), /Line 8 .*I4/],
    [edited(1, { format: 99 }), /newer Logos/],
  ];
  for (const [content, expected] of cases) {
    box.write('t.jsonl', content.join('\n'));
    const { code, stdout, stderr } = await box.logos('verify', 't.jsonl');
    expect([code, stdout + stderr]).toEqual([content === lines ? 0 : 1, expect.stringMatching(expected)]);
  }
});

test('a tail cut mid-character is set aside, and the session goes on', async () => {
  const { box, command, id, harness } = await midCommand();
  await box.kill(harness);
  const torn = Buffer.from('{"seq":99,"type":"input","text":"é').subarray(0, -1);
  appendFileSync(box.paths(id).transcript, torn);
  expect((await box.logos('verify', id)).stdout).toMatch(/Pending.*c1.*\n.*torn/);
  command.release();
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(readFileSync(`${box.paths(id).transcript}.torn`).subarray(0, -1)).toEqual(torn);
});

test('damage in the middle is named by line and left alone, blocks no list, and can be forked above', async () => {
  const box = await useSandbox({ script });
  const [id, sound] = [await box.run('First'), await box.run('Second')];
  const { transcript } = box.paths(id);
  const lines = readFileSync(transcript, 'utf8').split('\n');
  const damaged = lines.with(6, `\0\0\0${lines[6].slice(3)}`).join('\n');
  writeFileSync(transcript, damaged);

  expect(await listSessions(box.workspace)).toMatchObject([
    { id: sound, state: 'idle' },
    { id, state: 'damaged', title: 'First', lastGood: 6 },
  ]);
  for (const command of ['resume', 'verify', 'show'])
    expect(await box.logos(command, id)).toMatchObject({ code: 1, stderr: expect.stringMatching(/Line 7.*NUL/) });
  await expect(box.steer(id, { type: 'input', text: 'More' })).rejects.toMatchObject({ code: 'Damaged' });
  expect(readFileSync(transcript, 'utf8')).toBe(damaged);
  const fork = (await box.logos('fork', id, '--at', '6')).stdout.trim();
  expect((await box.logos('resume', fork)).code).toBe(0);
});

test('everything comes back from the transcripts alone', async () => {
  const box = await useSandbox({ script });
  const id = await box.run();
  const before = await listSessions(box.workspace);
  await box.killAll();
  for (const name of readdirSync(box.stateDir))
    if (name !== 'sessions') rmSync(join(box.stateDir, name), { recursive: true });
  rmSync(join(box.home, 'runtime'), { recursive: true });
  expect(await listSessions(box.workspace)).toEqual(before);
  expect((await box.logos('undo', id, '--yes')).code).toBe(0);
  expect(readdirSync(box.root)).toEqual([]);
});

test('the sessions of a renamed folder are found, attached, and can still be undone', async () => {
  const box = await useSandbox({ script });
  const id = await box.run();
  await box.killAll();
  const cwd = `${box.root} renamed ü`;
  renameSync(box.root, cwd);
  const logos = (...args) => box.spawn(process.execPath, [join(box.runtime, 'logos.js'), ...args], { cwd }).done;
  try {
    expect((await logos('sessions')).stdout).toContain('logos attach');
    expect((await logos('attach')).stdout).toContain(box.root);
    expect((await logos('attach', box.root)).code).toBe(0);
    expect((await logos('undo', id, '--yes')).code).toBe(0);
    expect(readdirSync(cwd)).toEqual([]);
  } finally {
    await logos('down');
  }
});
