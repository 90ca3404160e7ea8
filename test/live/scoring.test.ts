/** The evaluation counts right: both real agents, on a scripted model whose score is known. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { attempt } from '../eval/attempt';
import { TASKS } from '../eval/tasks';
import { call, ScriptedModel } from '../support/scripted-model';

const task = TASKS.find(({ name }) => name === 'create-script');
const limits = { contextWindow: 100_000, maxOutputTokens: 1000, rounds: 4, minutes: 10 };

describe.skipIf(process.platform !== 'linux').each([
  { agent: 'logos', read: 'read_file', write: 'write_file', shell: 'shell' },
  { agent: 'pi', read: 'read', write: 'write', shell: 'bash' },
] as const)('$agent', ({ agent, read, write, shell }) => {
  async function play(script) {
    const model = await new ScriptedModel().start();
    onTestFinished(() => model.close());
    model.script = script;
    const { score } = await attempt(agent, task, { baseUrl: model.url, model: 'm', key: 'the-real-key' }, limits);
    return { score, model };
  }

  test('a solved task is scored with its rounds, tokens and failed calls', async () => {
    const replies = [
      call(read, { path: 'missing.js' }),
      call(write, { path: 'hello.js', content: task.solution['hello.js'] }),
      { text: 'Written.' },
    ];
    const { score } = await play(replies.map((reply) => ({ ...reply, promptTokens: 100 })));
    const counts = { rounds: 3, inputTokens: 300, outputTokens: 30, calls: 2, failedCalls: 1 };
    expect(score).toEqual({ agent, task: task.name, solved: true, ending: 'ended', ...counts });
  });

  test('an agent sees neither the key nor the tests, and is ended at the round limit', async () => {
    const command = `env; ls ${process.cwd()}/test/eval`;
    const { score, model } = await play((_, round) => call(shell, { command: `${command}; echo ${round}` }));
    expect(score).toMatchObject({ solved: false, ending: 'round limit', rounds: 4 });
    expect(model.results()[0]).toContain('No such file');
    expect(model.results()[0]).not.toContain('the-real-key');
  });

  test('an endpoint that runs out of credit is an error, not a task that failed', async () => {
    const script = [call(read, { path: 'package.json' }), { error: { status: 402, message: 'No credit' } }];
    await expect(play(script)).rejects.toThrow(/HTTP 402.*No credit/);
  });
});
