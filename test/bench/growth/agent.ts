/** The session's own tools, its commands, and large texts on their way in and out. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { addRule } from '../../../tools/lib/approval/rules';
import { call } from '../../support/scripted-model';
import { Conversation } from './conversation';
import { logos, occurrences, type Subject, times } from './subject';

const output: Subject = {
  of: 'KB of output',
  usual: 5000,
  async prepare(box, size) {
    await box.bus();
    const command = `yes 'A line of output' | head -c ${size * 1000}; echo; echo Finished`;
    return async (time) => {
      const session = await Conversation.begin(box);
      await time('`shell`', () => session.call('shell', { command }, /Finished/));
      const started = await session.call(
        'shell',
        { command: `${command}; touch printed; sleep 600`, background: true },
        /job/,
      );
      await session.call(
        'shell',
        { command: 'until rm printed; do sleep 0.05; done 2>/dev/null; echo ready' },
        /ready/,
      );
      const [, job] = started.match(/job "?([\da-f]+)\b/);
      await time('`check_job`', () => session.call('check_job', { job, offset: 0 }, /A line of output/));
      await time('`stop_job`', () => session.call('stop_job', { job }, /stopped|ended/i));
      await session.end();
      const printed = await time('`logos call shell`', () => logos(box, 'call', 'shell', JSON.stringify({ command })));
      assert.match(printed, /Finished/);
    };
  },
};

const PARAGRAPH = '<p>Some <b>text</b>, with <a href="/more">a link</a> in it.</p>\n'.padStart(100);

const texts: Subject = {
  of: 'KB of text',
  usual: 190,
  async prepare(box, size) {
    const text = PARAGRAPH.repeat(size * 10);
    const site = createServer((_, response) => response.setHeader('content-type', 'text/html').end(`${text}The end`));
    await once(site.listen(0, '127.0.0.1'), 'listening');
    box.onDispose(() => site.close());
    const url = `http://127.0.0.1:${site.address().port}`;
    addRule(box.workspace, { tool: 'fetch_page', rule: url });
    await box.bus();
    return async (time) => {
      const session = await Conversation.begin(box);
      await time('`fetch_page`', () => session.call('fetch_page', { url }, /The end/));
      await time('`read_output` of it', () => session.call('read_output', { id: 'c1' }, /Some text/));
      await session.end();

      box.model.script = [{ text: text.match(/.{1,100}/gs), promptTokens: 1 }];
      const reply = await time('`logos run`, a reply streamed 100 bytes at a time', () => logos(box, 'run', 'Go'));
      assert.equal(occurrences(reply, '<p>'), size * 10);
      box.model.script = () => ({ text: 'Read.', promptTokens: 1 });
      const { stdout } = await time('`logos run -`, a prompt', () => {
        const { child, done } = box.launch('run', '-');
        child.stdin.end(text);
        return done;
      });
      assert.match(stdout, /Read\./);
    };
  },
};

const items: Subject = {
  of: 'skills, to-dos and rules',
  usual: 10,
  async prepare(box, size) {
    for (const index of times(size)) {
      box.write(`.agents/skills/skill${index}/SKILL.md`, `---\ndescription: Does ${index}.\n---\nStep ${index}.\n`);
      addRule(box.workspace, { tool: 'shell', rule: `make target${index}` });
    }
    await box.bus();
    return async (time, pass) => {
      assert.equal(occurrences(await time('`logos rules`', () => logos(box, 'rules')), 'make'), size);
      assert.match(await time('`logos rules --add`', () => logos(box, 'rules', '--add', 'touch')), /touch/);
      box.model.script = [call('shell', { command: `touch allowed${pass}` })];
      await time('`logos run`, with a command that a rule allows', () => logos(box, 'run', 'Go'));
      assert.equal(box.read(`allowed${pass}`), '');
      assert.doesNotMatch(
        await time('`logos rules --remove`', () => logos(box, 'rules', '--remove', 'touch')),
        /touch/,
      );

      const session = await Conversation.begin(box);
      await time('`load_skill`', () => session.call('load_skill', { name: 'skill7' }, /Step 7/));
      const todos = times(size).map((index) => ({ text: `Step ${index}`, status: 'done' }));
      await time('`update_todos`', () => session.call('update_todos', { todos }, new RegExp(`${size} of ${size}`)));
      await time('`ask_user`, answered at once', () =>
        Promise.all([
          session.call('ask_user', { question: JSON.stringify(todos) }, /All of them/),
          box.answer(session.id, true, { text: 'All of them' }),
        ]),
      );
      box.write('seen.txt', 'One\n');
      await session.call('read_file', { path: 'seen.txt' }, /One/);
      box.write('seen.txt', 'Two\n');
      const content = JSON.stringify(todos);
      const refusal = await session.call('write_file', { path: `todo${pass}.txt`, content }, /CrossShardStale/);
      await time('`confirm_write`', () =>
        session.call('confirm_write', { call: refusal.match(/"(c\d+)"/)[1] }, /^Created/),
      );
      await session.end();
    };
  },
};

const children: Subject = {
  of: 'sub-session',
  usual: 1,
  passes: 1,
  async prepare(box, size) {
    await box.bus();
    const tasks = times(size).map((index) => ({ task: `Child ${index}` }));
    // A call takes at most eight tasks.
    const calls = [tasks.slice(0, 5), tasks.slice(5)].filter((some) => some.length > 0);
    box.model.script = (request, round) => {
      if (!request.tools.some((tool) => tool.function.name === 'delegate')) return { text: 'My report.' };
      return calls[round] ? call('delegate', { tasks: calls[round] }) : { text: 'Done.' };
    };
    return async (time) => {
      await time('`logos run`, with `delegate`', () => logos(box, 'run', 'Go'));
      assert.equal(occurrences(box.model.results().join(), 'My report.'), size);
    };
  },
};

export const agent = [output, texts, items, children];
