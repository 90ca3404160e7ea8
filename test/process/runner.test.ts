import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Job } from '../../tools/lib/jobs/job';
import { OutputWriter, readOutput } from '../../tools/lib/jobs/output';
import { useSandbox } from '../support/use-sandbox';

async function order(box, job, command, limits = '') {
  const line = [`${limits} exec "$@"`, 'sh', process.execPath, join(box.runtime, 'runner.js'), box.stateDir];
  const { child } = box.spawn('/bin/sh', ['-c', ...line], { stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  child.send({ job: job.id, argv: ['/bin/sh', '-c', command], cwd: box.root, env: box.env });
  await once(child, 'exit');
}

describe.runIf(process.platform !== 'win32')('a runner', () => {
  test('that comes after its permit was taken back starts nothing', async () => {
    const box = await useSandbox();
    const job = Job.ofCall(box.stateDir, 'late');
    job.permit();
    expect(job.revoke()).toBe(true);
    await order(box, job, 'touch ran');
    expect([job.started, existsSync(join(box.root, 'ran'))]).toEqual([false, false]);
  });

  test('shares one permit with its rivals, so the command runs once', async () => {
    const box = await useSandbox();
    const job = Job.ofCall(box.stateDir, 'rivals');
    job.permit();
    await Promise.all([1, 2, 3].map(() => order(box, job, 'echo ran >> count')));
    expect([box.read('count'), job.revoke()]).toEqual(['ran\n', false]);
    expect(job.state).toMatchObject({ code: 0 });
  });

  test('that cannot store all output lets the command finish, and says how much is missing', async () => {
    const box = await useSandbox();
    const job = Job.ofCall(box.stateDir, 'full');
    job.permit();
    await order(box, job, 'yes | head -c 100000; exit 7', 'ulimit -f 1;');
    const { text } = job.output();
    const note = /\n\[(\d+) bytes of output were not kept\.\]\n/g;
    const missing = [...text.matchAll(note)].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
    expect(job.state).toMatchObject({ code: 7 });
    expect(missing).toBeGreaterThan(0);
    expect(text.replace(note, '').length + missing).toBe(100_000);
  });
});

test('a reader that keeps up gets exactly what was written, across files', async () => {
  const box = await useSandbox();
  const writer = new OutputWriter(box.root);
  const chunks = fc.tuple(fc.string({ unit: 'grapheme' }), fc.nat(3000)).map(([text, times]) => text.repeat(times));
  let end = 0;
  for (const chunk of fc.sample(chunks, { seed: 2, numRuns: 100 })) {
    writer.write(chunk);
    const printed = readOutput(box.root, end);
    expect(printed.text === chunk).toBe(true);
    end = printed.end;
  }
  expect(end).toBeGreaterThan(1_000_000);
});
