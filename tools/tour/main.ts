/** The scripted model of the crash tour, as a process: `tour.js STATE_DIR`. Everything else in the tour is real. */
import { setTimeout as sleep } from 'node:timers/promises';
import { runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { scriptedModel } from '../lib/contracts/scripted';
import { BUG, TEST_COMMAND, TOUR_MODEL } from '../lib/tour/project';
import type { Message, ModelPart } from '../lib/transcript/messages';

const WORD_MS = 15;

const call = (name: string, args: Record<string, unknown>): ModelPart => ({ type: 'call', name, args });
const runTests = call('shell', { command: TEST_COMMAND });

function line(messages: Message[]): [string, ...ModelPart[]] {
  const latest = messages.findLast((message) => message.role === 'tool')?.text ?? '';
  switch (messages.filter(({ role }) => role === 'assistant').length) {
    case 0:
      return ["I'll run the tests to see what fails.", runTests];
    case 1:
      return ['The discount case fails. Let me read the code.', call('read_file', { path: 'cart.cjs' })];
    case 2:
      return [
        '`total` subtracts the percentage as if it were an amount. It should scale the subtotal.',
        call('edit_file', { path: 'cart.cjs', old_text: BUG.wrong, new_text: BUG.right }),
      ];
    case 3:
      return ['Now the tests again.', runTests];
    case 4:
      return [
        latest.includes('ok    10%')
          ? 'Fixed: `total` now takes the percentage off, and all four tests pass.'
          : 'The tests still do not pass.',
      ];
    default:
      return ['This model is only the script of the crash tour. Choose a real model to go on.'];
  }
}

runProgram('tour', async (start) => {
  const model = scriptedModel(TOUR_MODEL, async ({ messages }, asked) => {
    const [text, ...calls] = line(messages);
    for (const word of text.split(/(?<= )/)) {
      asked.progress(word, 'text');
      await sleep(WORD_MS);
    }
    return [{ type: 'text', text }, ...calls];
  });
  await joinBus(start, { provides: [model] });
});
