import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyOfBuild } from '../support/builds';
import { example, joined } from '../support/examples';
import { call } from '../support/scripted-model';
import { midCommand, useSandbox } from '../support/use-sandbox';

/** Debian's python3-websockets serves only the system's own Python. */
const PYTHON = existsSync('/usr/bin/python3') ? '/usr/bin/python3' : 'python3';

test("the manual's Python peer serves a session, outlives a router, and reads its receipt", async () => {
  const box = await useSandbox({
    files: { 'peer.py': example('protocol.md', 'peer.py') },
    script: [call('shout', { text: 'grüß' }), call('shout', {})],
  });
  await box.bus();
  const start = () => box.spawn(PYTHON, ['peer.py', box.stateDir]);
  await joined(box, 'tool:shout', start());
  await box.run();
  expect(box.model.results()).toEqual(['GRÜSS', expect.stringContaining('"text" is missing')]);
  expect((await box.logos('call', 'shout', '{}')).stderr).toContain('Give a text.');

  await box.kill('router');
  expect((await box.logos('call', 'shout', '{"text": "hi"}')).stdout).toBe('HI\n');
  expect(await start().done).toMatchObject({ code: 1, stderr: expect.stringContaining('shout is held by tool:shout') });
});

test('an update leaves the router that carries its calls until no session is at work', async () => {
  const newer = copyOfBuild({ version: '9.0.0' });
  const { box, command } = await midCommand({ files: { 'peer.py': example('protocol.md', 'peer.py') } });
  box.onDispose(newer.remove);
  await joined(box, 'tool:shout', box.spawn(PYTHON, ['peer.py', box.stateDir]));
  const { peer } = await box.bus();
  const { url } = peer.router;
  const up = await box.spawn(process.execPath, [join(newer.runtime, 'logos.js'), 'up']).done;
  expect(up).toMatchObject({ code: 0, stdout: expect.stringContaining(url) });
  expect(await peer.call('shout', { text: 'hi' })).toBeDefined();
  expect(peer.router.url).toBe(url);
  command.release();
  await peer.changed.until(() => peer.router?.version === '9.0.0');
});
