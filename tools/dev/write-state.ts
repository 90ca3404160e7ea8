/**
 * Writes `test/fixtures/state-VERSION` with the built programs: `npx tsx tools/dev/write-state.ts`.
 * Run it once for each release. Every later one must open what it wrote.
 */
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { version } from '../../package.json';
import { statePaths } from '../../router/protocol/state-dir';
import { serverVariables } from '../../test/support/mcp';
import { eventually, Sandbox } from '../../test/support/sandbox';
import { call } from '../../test/support/scripted-model';
import { shardService } from '../../test/support/shards';
import { COMPACTED_FORMAT } from '../shards/log';

/** What only running processes need, and whatever holds a token. */
const LEFT_OUT = /^(run|tokens|logs|router\.json|bus\.json|shards.address\.json)$|\.(lock|log)$/;

const SLOW = `const fs = require('node:fs');
fs.appendFileSync('runs.txt', 'ran\\n');
const timer = setInterval(() => fs.existsSync('../go') && (clearInterval(timer), console.log('slow ended')), 20);
`;

/** It names no path, so the consent to it holds wherever the fixture is copied. */
const server = { command: 'node', args: [`\${env:SERVER}`], cwd: `\${env:SERVER_FOLDER}` };

async function session(box: Sandbox, text: string, script) {
  box.model.script = script;
  return box.run(text);
}

async function fill(box: Sandbox) {
  const logos = async (...args: string[]) => {
    const { code, stderr } = await box.logos(...args);
    if (code !== 0) throw new Error(stderr);
  };
  await logos('rules', '--add', 'npm test');
  await logos('consent', 'allowed');

  await session(box, 'Edit', [
    call('read_file', { path: 'notes.txt' }),
    call('edit_file', { path: 'notes.txt', old_text: 'first draft', new_text: 'second draft' }),
    call('shell', { command: 'node -p "6 * 7"' }),
  ]);
  const undone = await session(box, 'Undone', [call('write_file', { path: 'gone.txt', content: 'héllo\n' })]);
  await logos('undo', undone, '--yes');

  const full = { error: { status: 400, message: 'prompt is too long: the maximum context length is exceeded' } };
  const replies = [call('read_file', { path: 'notes.txt' }), call('list_files'), full, { text: 'THE SUMMARY' }];
  await session(box, 'Compacted', () => replies.shift() ?? { text: 'Done.' });

  const shards = await shardService(box);
  await shards.create('database', 'SQLite');
  await shards.create('migration');
  await shards.read('database', 'writer');
  await shards.commit('architect', 'database', 0, 'PostgreSQL');
  const log = join(box.stateDir, 'shards', 'log.jsonl');
  while (!readFileSync(log, 'utf8').includes(`"format":${COMPACTED_FORMAT}`)) {
    for (let refusals = 0; refusals < 100; refusals++) await shards.commit('rival', 'database', 0, 'MySQL');
  }

  box.model.script = [call('shell', { command: 'node slow.cjs' })];
  const stalled = await box.start('Stalled', { yes: true });
  await eventually(() => existsSync(join(box.root, 'runs.txt')));
  await box.kill(`session:${stalled}`);
  box.write('../go', '');
  await eventually(() => readFileSync(statePaths.calls(box.stateDir, 'shell'), 'utf8').includes('slow ended'));
  await logos('sessions');
  await logos('down');
}

async function main() {
  const target = resolve(`test/fixtures/state-${version}`);
  if (existsSync(target)) throw new Error(`${target} exists. A release's fixture is never written again.`);
  const files = {
    'notes.txt': `first draft\n${'A line that makes this file long enough to be stored as a blob.\n'.repeat(60)}`,
    'slow.cjs': SLOW,
    '.mcp.json': `${JSON.stringify({ mcpServers: { allowed: server, unasked: server } })}\n`,
  };
  const box = await Sandbox.create({ files });
  // A home of its own keeps the person's skills and instructions out of the prompts.
  Object.assign(box.env, serverVariables(box), { HOME: box.folder });
  try {
    await fill(box);
    const filter = (path: string) => !LEFT_OUT.test(relative(box.stateDir, path));
    cpSync(box.stateDir, join(target, 'state'), { recursive: true, filter });
    cpSync(box.root, join(target, 'project'), { recursive: true });
  } finally {
    await box.dispose();
  }
}

void main();
