/** The paper's scenarios for tools that come, go and change while sessions run. */
import { readdirSync } from 'node:fs';
import { supplies } from '../../router/protocol/table';
import { undo } from '../../tools/lib/sessions/undo';
import { ledgerLines } from '../support/echo';
import { startPart } from '../support/examples';
import { mount, testServer } from '../support/mcp';
import { seeded } from '../support/random';
import { type ChatRequest, call } from '../support/scripted-model';
import { inSandbox, type Scenario } from './scenario';

const offers = ({ tools }: ChatRequest, name: string) => tools.some((tool) => tool.function.name === name);

async function countPasses(trials: number, passes: (index: number) => Promise<boolean>) {
  let passed = 0;
  for (let index = 0; index < trials; index++) if (await passes(index)) passed++;
  return { ours: `${passed} of ${trials}`, ok: passed === trials };
}

/** The scripted model calls whatever is new in its tool list, so this measures the offer, not a model's judgement. */
export const adoption: Scenario = ({ size }) =>
  inSandbox({}, async (box) => {
    const delays: number[] = [];
    const { ours, ok } = await countPasses(size(10), async (index) => {
      const name = `late${index}`;
      let cameAt = 0;
      box.model.script = async (request, round) => {
        if (round === 0) {
          await startPart(box, { name, tool: name, word: 'adopted' });
          cameAt = Date.now();
          return call('list_files');
        }
        const unnamed = !JSON.stringify(request.messages).includes(name);
        return round === 1 && unnamed && offers(request, name) ? call(name) : { text: 'Done.' };
      };
      const used = box.entries(await box.run(), 'result')[1];
      delays.push(used?.at - cameAt);
      return used?.text === 'adopted';
    });
    const median = delays.toSorted((a, b) => a - b)[delays.length >> 1];
    return [
      {
        what: 'A tool appears mid-task, and no prompt names it',
        paper: 'used in 10 of 10, first after 8.4 s',
        ours: `in the next request and used in ${ours}, after a median ${median} ms with a scripted model`,
        ok,
      },
    ];
  });

export const removal: Scenario = ({ size, seed }) =>
  inSandbox({}, async (box) => {
    const random = seeded(seed);
    const bus = await box.bus();
    const result = await countPasses(size(10), async () => {
      const { child, done } = await startPart(box, { name: 'part', tool: 'part' });
      const steps = Array.from({ length: 2 + random.below(5) }, () => ({
        key: `k${random.below(3)}`,
        by: 1 + random.below(9),
      }));
      box.model.script = steps.map((step) => call('part_add', step));
      const session = await box.run();
      const changed = readdirSync(box.root).length > 0;
      await undo(bus, session, {});
      bus.peer.dismiss('tool:part');
      await done;
      await bus.peer.changed.until(() => !supplies(bus.peer.table).has('part_add'));
      return changed && readdirSync(box.root).length === 0 && child.exitCode === 0;
    });
    return [{ what: 'Removal by tracked inverse: undo, then dismiss', paper: '10 of 10', ...result }];
  });

export const changeInPlace: Scenario = ({ size }) =>
  inSandbox({}, async (box) => {
    const { peer } = await box.bus();
    await mount(box, 'x', testServer(box, 'plain', 'v0'));
    const mounted = await countPasses(size(5), async (index) => {
      box.model.script = async (_request, round) => {
        if (round === 1) await mount(box, 'x', testServer(box, 'plain', `v${index + 1}`), true);
        return round < 2 ? call('x__say') : { text: 'Done.' };
      };
      await box.run();
      return box.model.results().join() === `v${index},v${index + 1}`;
    });

    let old = await startPart(box, { name: 'a', tool: 'part' });
    const sent: string[] = [];
    const failures: string[] = [];
    let [calls, adds, going] = [0, 0, true];
    const callers = Array.from({ length: 24 }, async (_, caller) => {
      while (going) {
        const text = `call ${calls++}`;
        if (caller % 3 === 1) sent.push(text);
        if (caller % 3 === 2) adds++;
        const name = ['part', 'part_stamp', 'part_add'][caller % 3];
        await peer.call(name, { text, key: 'total', by: 1 }).catch(({ message }) => failures.push(message));
      }
    });
    // A replacement may have its predecessor's id, and so its journal, or another.
    const swaps = 2 * size(5);
    for (let swap = 0; swap < swaps; swap++) {
      const next = await startPart(box, { name: swap & 2 ? 'a' : 'b', tool: 'part', onConflict: 'replace' });
      await old.done;
      old = next;
    }
    going = false;
    await Promise.all(callers);
    const stamped = ledgerLines(box).filter((line) => line.startsWith('call '));
    const once = stamped.sort().join() === sent.sort().join();
    const lost = adds - Number(box.read('total'));
    return [
      { what: 'A mounted tool is changed in place, mid-task', paper: '5 of 5', ...mounted },
      {
        what: `A tool is replaced ${swaps} times under 24 callers`,
        ours: `${failures.length} of ${calls} calls failed${failures[0] ? ` (${failures[0]})` : ''}; ${lost} of ${adds} reversible updates lost; ${once ? 'each' : 'NOT each'} of ${sent.length} outward effects ran once`,
        ok: failures.length === 0 && lost === 0 && once,
      },
    ];
  });
