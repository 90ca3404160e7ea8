import { appendFileSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { implement } from '../../router/peer/tool';
import { livingNode } from '../../router/protocol/table';
import { newProblems, unsavedPaths, unsavedText, watchProblems } from '../../tools/lib/contracts/editor';
import { readSetOf } from '../../tools/lib/contracts/files';
import { deliveryOf } from '../../tools/lib/sessions/deliveries';
import { forkSession } from '../../tools/lib/sessions/fork';
import { undo } from '../../tools/lib/sessions/undo';
import { eventually, Sandbox } from '../support/sandbox';
import { call, type Reply } from '../support/scripted-model';

type Step = Reply | (() => Reply | Promise<Reply>);

const scripts = new Map<string, Step[]>();
let box: Sandbox;
beforeAll(async () => {
  box = await Sandbox.create({
    script({ messages }, round) {
      const step = scripts.get(messages.find(({ role }) => role === 'user').content)[round] ?? { text: 'Done.' };
      return typeof step === 'function' ? step() : step;
    },
  });
});
afterAll(() => box.dispose());
beforeEach(() => {
  box.write('schema.ts', 'id\nname\nage\n');
  box.write('api.ts', 'get\nput\n');
});

function start(steps: Step[], more = {}) {
  const prompt = `Task ${scripts.size}`;
  scripts.set(prompt, steps);
  return box.start(prompt, more);
}

async function run(...steps: Step[]) {
  const id = await start(steps);
  await box.reaches(id, 'idle');
  return id;
}

const read = (path, more = {}) => call('read_file', { path, ...more });
const edit = (path, old_text, new_text) => call('edit_file', { path, old_text, new_text });
const write = (path, content) => call('write_file', { path, content });
const confirm = (id) => call('confirm_write', { call: id });
const together = (...replies: Reply[]) => ({ calls: replies.flatMap(({ calls }) => calls) });
/** The file changes while the model is producing the reply. */
const meanwhile = (path, content, reply: Reply) => () => {
  box.write(path, content);
  return reply;
};
const codes = (id) => box.entries(id, 'result').map(({ code }) => code ?? 'ok');
const texts = (id) => box.entries(id, 'result').map(({ text }) => text);
const notices = (id) => box.entries(id, 'notice').filter(({ kind }) => kind === 'changes');

/** A step that the test holds back. */
function held(reply: Reply = { text: 'Done.' }) {
  let release: () => void;
  const released = new Promise<Reply>((resolve) => {
    release = () => resolve(reply);
  });
  let isReached = false;
  const step = () => {
    isReached = true;
    return released;
  };
  return { step, release, reached: () => eventually(() => isReached) };
}

describe('a write is refused', () => {
  test('if the person saved its target meanwhile; their text survives, and the diff is enough for one retry', async () => {
    const id = await run(
      read('api.ts'),
      meanwhile('api.ts', 'get\nput\nmine\n', write('api.ts', 'GET\nput\n')),
      write('api.ts', 'GET\nput\nmine\n'),
    );
    expect(codes(id)).toEqual(['ok', 'VersionMismatch', 'ok']);
    expect(texts(id)[1]).toMatch(/api.ts was changed by the person or another program:[\s\S]*\n\+mine\n/);
    expect([box.read('api.ts'), notices(id)]).toEqual(['GET\nput\nmine\n', []]);
  });

  test('if another session changed another file; confirming it applies it, once', async () => {
    let other: string;
    const id = await run(
      read('schema.ts'),
      async () => {
        other = await run(edit('schema.ts', 'age', 'born'));
        return edit('api.ts', 'put', 'put, post');
      },
      together(confirm('c2'), confirm('c2')),
    );
    expect(codes(id)).toEqual(['ok', 'CrossShardStale', 'ok', 'InvalidArguments']);
    expect(texts(id)[1]).toContain(`schema.ts was changed by the session “${(await box.status(other)).title}”:`);
    expect(box.read('api.ts')).toBe('get\nput, post\n');
  });

  test('again if the file changes once more before the confirmation, which never overwrites a changed target', async () => {
    const id = await run(
      together(read('schema.ts'), read('api.ts')),
      meanwhile('schema.ts', 'one\n', write('api.ts', 'new\n')),
      meanwhile('schema.ts', 'two\n', confirm('c3')),
      meanwhile('api.ts', 'theirs\n', call('list_files')),
      confirm('c4'),
    );
    expect(codes(id).slice(2)).toEqual(['CrossShardStale', 'CrossShardStale', 'ok', 'InvalidArguments']);
    expect(box.read('api.ts')).toBe('theirs\n');
  });

  test('over a file that was not read, or only in part, or only in the same reply', async () => {
    const replace = write('api.ts', 'new\n');
    const id = await run(
      replace,
      read('api.ts', { limit: 1 }),
      together(read('api.ts', { offset: 2 }), replace),
      replace,
    );
    expect(codes(id)).toEqual(['NotRead', 'ok', 'ok', 'NotRead', 'ok']);
  });

  test('over lines that were all shown by a search, and that the person has since put in another order', async () => {
    const id = await run(
      call('search', { pattern: '.', path: 'schema.ts' }),
      meanwhile('schema.ts', 'age\nid\nname\n', write('schema.ts', 'id\nname\nage\nemail\n')),
    );
    expect([codes(id), box.read('schema.ts')]).toEqual([['ok', 'NotRead'], 'age\nid\nname\n']);
  });

  test('even if a read or a refusal in the same reply has shown the change', async () => {
    const calls = together(write('api.ts', 'a\n'), read('api.ts'), write('api.ts', 'b\n'));
    const id = await run(read('api.ts'), meanwhile('api.ts', 'theirs\n', calls));
    expect([codes(id), box.read('api.ts')]).toEqual([['ok', 'VersionMismatch', 'ok', 'VersionMismatch'], 'theirs\n']);
  });

  test('if a line that a search showed has changed, or a file that was read is gone', async () => {
    const id = await run(
      call('search', { pattern: '^name$' }),
      meanwhile('schema.ts', 'id\nnames\nage\n', edit('api.ts', 'get', 'GET')),
      () => {
        rmSync(join(box.root, 'schema.ts'));
        return call('delete_file', { path: 'api.ts' });
      },
    );
    expect(codes(id)).toEqual(['ok', 'CrossShardStale', 'CrossShardStale']);
    expect(texts(id).slice(1)).toEqual([
      expect.stringContaining('-name\n+names'),
      expect.stringContaining('moved or deleted'),
    ]);
  });

  test('if the person edited while its approval was pending', async () => {
    const id = await start([read('api.ts'), write('api.ts', 'new\n')], { settings: { mode: 'ask' } });
    await box.reaches(id, 'waiting');
    box.write('api.ts', 'theirs\n');
    await box.answer(id, true);
    await box.reaches(id, 'idle');
    expect([codes(id), box.read('api.ts')]).toEqual([['ok', 'VersionMismatch'], 'theirs\n']);
  });

  test('after the harness and the files tool were killed, and a fork knows what was read too', async () => {
    const reply = held(edit('api.ts', 'get', 'GET'));
    const id = await start([read('schema.ts'), reply.step]);
    await reply.reached();
    await Promise.all([box.kill(`session:${id}`), box.kill('files')]);
    const fork = await forkSession(box.workspace, id, box.entries(id, 'result')[0].seq);
    box.write('schema.ts', 'changed\n');
    reply.release();
    await Promise.all([id, fork].map((session) => box.steer(session, { type: 'resume' })));
    await Promise.all([id, fork].map((session) => box.reaches(session, 'idle')));
    expect(codes(id)).toEqual(['ok', 'CrossShardStale']);
    expect(notices(fork)[0].text).toContain('+changed');
  });
});

describe('nothing is refused', () => {
  test("over the session's own edits, moves and deletions, also within one reply", async () => {
    const id = await run(
      together(read('api.ts'), edit('api.ts', 'get', 'GET'), read('schema.ts', { offset: 2 })),
      together(
        edit('schema.ts', 'name', 'first\nlast'),
        edit('schema.ts', 'age', 'born'),
        edit('api.ts', 'put', 'PUT'),
      ),
      together(call('move_file', { from: 'api.ts', to: 'constructor' }), write('constructor', 'all new\n')),
      together(call('delete_file', { path: 'constructor' }), write('api.ts', 'again\n')),
    );
    expect([new Set(codes(id)), notices(id)]).toEqual([new Set(['ok']), []]);
  });

  test('over a save that changes nothing, or a change outside the lines that were shown', async () => {
    const id = await run(
      together(read('api.ts'), read('schema.ts', { offset: 2, limit: 1 })),
      meanwhile('api.ts', 'get\nput\n', edit('api.ts', 'get', 'GET')),
      meanwhile('schema.ts', 'top\nID\nname\nborn\n', edit('api.ts', 'put', 'PUT')),
    );
    expect([new Set(codes(id)), notices(id)]).toEqual([new Set(['ok']), []]);
  });

  test('over lines that a search showed, whatever their endings', async () => {
    for (const [name, end] of Object.entries({ cr: '\r', crlf: '\r\n', progress: '\r50%\n' }))
      box.write(`endings/${name}.txt`, `needle${end}thread${end}`);
    const id = await run(call('search', { pattern: 'needle', path: 'endings' }), edit('api.ts', 'get', 'GET'));
    expect([codes(id), notices(id)]).toEqual([['ok', 'ok'], []]);
  });

  test("over a formatter's change that the model was told of before the round", async () => {
    const id = await run(
      read('api.ts'),
      meanwhile('api.ts', 'get;\nput;\n', call('list_files')),
      write('api.ts', 'new;\n'),
    );
    expect(codes(id)).toEqual(['ok', 'ok', 'ok']);
    expect(notices(id).map(({ text }) => text)).toEqual([expect.stringContaining('-get\n-put\n+get;\n+put;\n')]);
    expect(JSON.stringify(box.model.requests.at(-1))).toContain('+get;');
  });
});

test('a file whose diff does not fit, or that holds secrets, leaves the read set and must be read again', async () => {
  box.write('.env', 'KEY=old\n');
  const change = () => {
    box.write('.env', 'KEY=hunter2\n');
    box.write('schema.ts', 'a line\n'.repeat(5000));
    return call('list_files');
  };
  const attached = await deliveryOf(box.workspace, 'any', '.env', 'KEY=old\r\n');
  const writes = together(edit('api.ts', 'get', 'GET'), write('schema.ts', 'new\n'));
  const id = await start([read('schema.ts'), change, writes], { delivered: [attached] });
  await box.reaches(id, 'idle');
  expect([codes(id), notices(id).length]).toEqual([['ok', 'ok', 'ok', 'NotRead'], 1]);
  expect(notices(id)[0].text.match(/Read it again/g)).toHaveLength(2);
  expect(JSON.stringify(box.entries(id))).not.toContain('hunter2');
  rmSync(join(box.root, '.env'));
});

test('if a power cut has torn the copy of what was read, a change still refuses, and a new read mends it', async () => {
  const long = 'a line\n'.repeat(100);
  box.write('schema.ts', long);
  const reply = held(edit('api.ts', 'get', 'GET'));
  const again = meanwhile('schema.ts', long, read('schema.ts'));
  const id = await start([
    read('schema.ts'),
    reply.step,
    again,
    meanwhile('schema.ts', `${long}last\n`, write('api.ts', '')),
  ]);
  await reply.reached();
  const { blobs } = box.paths(id);
  for (const name of readdirSync(blobs)) box.write(join(blobs, name), 'a li');
  box.write('schema.ts', 'changed\n');
  reply.release();
  await box.reaches(id, 'idle');
  expect(codes(id)).toEqual(['ok', 'CrossShardStale', 'ok', 'CrossShardStale']);
  expect([texts(id)[1], texts(id)[3]]).toEqual([
    expect.stringContaining('Read it again'),
    expect.stringContaining('+last'),
  ]);
});

describe('while the person types steadily', () => {
  const typing = (path, reply: Reply) => () => {
    appendFileSync(join(box.root, path), 'more\n');
    return reply;
  };

  test('in a file that was once read, the session finishes elsewhere without asking', async () => {
    const first = edit('api.ts', 'get', 'GET');
    const replies = [first, first, first, edit('api.ts', 'put', 'PUT')];
    const id = await run(read('schema.ts'), ...replies.map((reply) => typing('schema.ts', reply)));
    expect(codes(id)).toEqual(['ok', 'CrossShardStale', 'CrossShardStale', 'ok', 'ok']);
    expect([box.read('api.ts'), texts(id)[3]]).toEqual([
      'GET\nPUT\n',
      expect.stringContaining('schema.ts keeps changing'),
    ]);
  });

  test.each([true, false])(
    'in its target, they see the contention and are offered "Write anyway" (%s)',
    async (yes) => {
      const attempt = typing('api.ts', edit('api.ts', 'get', 'GET'));
      const id = await start([read('api.ts'), attempt, attempt, attempt]);
      expect((await box.reaches(id, 'waiting')).question.kind).toBe('stale');
      const { peer } = await box.bus();
      await expect
        .poll(() => livingNode(peer.table, 'files').state?.contended)
        .toContainEqual({ path: 'api.ts', sessions: expect.arrayContaining([id]) });
      await box.answer(id, yes);
      await box.reaches(id, 'idle');
      expect(box.read('api.ts')).toBe(`${yes ? 'GET' : 'get'}\nput\nmore\nmore\nmore\n`);
    },
  );
});

test('a refused writer gets its turn: a rival waits, says why, and can be stopped', async () => {
  const retry = held(write('api.ts', 'theirs\nfirst\n'));
  const first = await start([read('api.ts'), meanwhile('api.ts', 'theirs\n', write('api.ts', 'first\n')), retry.step]);
  await retry.reached();
  const [rival, impatient] = await Promise.all([
    start([edit('api.ts', 'theirs', 'rival')]),
    start([edit('api.ts', 't', 'x')]),
  ]);
  for (const id of [rival, impatient])
    expect((await box.reaches(id, 'waiting')).reason).toContain(`${first} has the next turn`);
  await box.steer(impatient, { type: 'stop' });
  await box.reaches(impatient, 'stopped');
  retry.release();
  await box.reaches(rival, 'idle');
  expect([codes(first).at(-1), codes(impatient), box.read('api.ts')]).toEqual(['ok', ['Cancelled'], 'rival\nfirst\n']);
});

test("others may read a session's own paths but not write them, until its turn ends, even while it is stalled", async () => {
  const end = held();
  scripts.set('Own', [write('src/a.ts', 'mine\n'), end.step]);
  const { output } = box.launch('run', '--own', './src/', '--own', join(box.root, '*.md'), 'Own');
  const [, owner] = await eventually(() => /Session (\w+)/.exec(output.stderr));
  await end.reached();
  await box.kill(`session:${owner}`);
  const trespass = together(write('src/b.ts', ''), call('move_file', { from: 'api.ts', to: 'api.md' }));
  const other = await run(read('src/a.ts'), trespass, write('srcs.ts', ''));
  expect([codes(other), texts(other)[1]]).toEqual([['ok', 'Owned', 'Owned', 'ok'], expect.stringContaining(owner)]);

  end.release();
  await box.steer(owner, { type: 'resume' });
  await box.reaches(owner, 'idle');
  expect(codes(await run(trespass))).toEqual(['ok', 'ok']);
});

test('the person can list a read set, with its stale entries marked', async () => {
  const id = await run(together(read('api.ts'), read('schema.ts', { offset: 2 })));
  box.write('api.ts', 'get\n');
  expect((await (await box.bus()).peer.request(readSetOf, { session: id })).files).toMatchObject([
    { path: 'api.ts', stale: true, by: 'the person or another program', diff: expect.stringContaining('-put') },
    { path: 'schema.ts', stale: false, lines: [[2, 3]] },
  ]);
});

describe('with an editor on the bus', () => {
  test('an unsaved buffer is read, counts as a change, and is never overwritten, not even by an undo', async () => {
    const earlier = await run(edit('schema.ts', 'age', 'born'));
    const path = join(box.root, 'schema.ts');
    const provides = [implement(unsavedText('buffers:test'), () => ({ [path]: 'id\ntyped\n' }))];
    const window = await box.peer({ id: 'buffers:test', provides });
    onTestFinished(() => window.leave());
    const id = await run(
      read('schema.ts'),
      async () => {
        window.publish({ unsaved: [path] });
        await eventually(() => unsavedPaths(window).size > 0);
        return write('new.ts', '');
      },
      together(read('schema.ts'), write('schema.ts', ''), call('search', { pattern: 'born', path: 'schema.ts' })),
    );
    expect(codes(id)).toEqual(['ok', 'CrossShardStale', 'ok', 'Unsaved', 'ok']);
    expect(texts(id)[1]).toContain('the person, not yet saved');
    expect([texts(id)[2], texts(id)[4]]).toEqual([expect.stringContaining('2\ttyped'), 'No matches.']);
    await expect(undo(await box.bus(), earlier, {}, 'overwrite')).rejects.toThrow('unsaved changes');
    expect([box.read('schema.ts'), existsSync(join(box.root, 'new.ts'))]).toEqual(['id\nname\nborn\n', false]);
  });

  test('an edit reports the errors that it caused, and holds up no other edit meanwhile', async () => {
    const errors = held({ text: 'api.ts:1: no such method' });
    const provides = [
      implement(watchProblems, ({ paths }) => ({ mark: paths[0] })),
      implement(newProblems, ({ mark }) => (mark.endsWith('api.ts') ? errors.step() : { text: '' })),
    ];
    const editor = await box.peer({ id: 'editor', provides });
    onTestFinished(() => editor.leave());
    const id = await start([edit('api.ts', 'get', 'GET')]);
    await errors.reached();
    await (await box.bus()).peer.call('write_file', { path: 'other.ts', content: '' });
    errors.release();
    await box.reaches(id, 'idle');
    expect(texts(id)).toEqual(['Edited api.ts.\napi.ts:1: no such method']);
  });
});

test('the copy of an attachment is there for the files tool before its message can be sent', async () => {
  await deliveryOf(box.workspace, 'attaching', 'api.ts', 'a line\n'.repeat(100), 3);
  expect(readdirSync(box.paths('attaching').blobs)).toHaveLength(1);
});
