/** Replies of many writes under random kills. Each edit adds a line, so one that is lost, repeated or out of order shows. */
import { setTimeout as sleep } from 'node:timers/promises';
import { undo } from '../../tools/lib/sessions/undo';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { seeded } from '../support/random';
import { eventually } from '../support/sandbox';
import { inSandbox, type Scenario } from './scenario';

const FILES = Array.from({ length: 60 }, (_, index) => `src/${index}.txt`);
const VICTIMS = ['files', 'files', 'files', 'harness', 'harness', 'both', 'all'];

export const manyWrites: Scenario = ({ seed, size }) =>
  inSandbox({ files: Object.fromEntries(FILES.map((path) => [path, 'END\n'])) }, async (box) => {
    const random = seeded(seed);
    const replies: { path: string; line: string }[][] = [];
    let kills = 0;
    box.model.keepsRequests = false;
    box.model.script = (_request, round) => {
      if (round === 0) return { calls: FILES.map((path) => ['read_file', { path }]) };
      if (round > replies.length && kills >= size(300)) return { text: 'Done.' };
      replies[round - 1] ??= FILES.map((_, index) => ({ path: random.pick(FILES), line: `${round}.${index}` }));
      const edit = ({ path, line }) => ['edit_file', { path, old_text: 'END', new_text: `${line}\nEND` }];
      return { calls: replies[round - 1].map(edit), promptTokens: 1 };
    };

    const id = await box.start();
    const tend = async () => {
      const { state, question, reason } = await box.status(id);
      if (question?.kind === 'limit') await box.answer(id, true);
      else if (state === 'stalled') await box.steer(id, { type: 'resume' });
      else if (question || state === 'failed') throw new Error(`${id} is ${state}: ${reason}`);
      return state;
    };
    for (; kills < size(300); kills++) {
      await eventually(async () => (await tend()) && replies.length > kills / 4 && box.pid(`session:${id}`), 'writes');
      await sleep(random.below(120));
      const victim = random.pick(VICTIMS);
      if (victim === 'all') await box.killAll();
      if (victim === 'harness' || victim === 'both') await box.kill(`session:${id}`);
      if (victim === 'files' || victim === 'both') await box.kill('files');
    }
    await eventually(async () => (await tend()) === 'idle', 'the session to finish', 120_000);
    await verifyFile(box.paths(id).transcript);

    const edits = replies.flat();
    const expected = (file: string) => [...edits.filter(({ path }) => path === file).map(({ line }) => line), 'END\n'];
    const wrongFiles = FILES.filter((path) => box.read(path) !== expected(path).join('\n')).length;
    const results = box.entries(id, 'result').slice(FILES.length);
    const failed = results.filter(({ anchor }) => !anchor).length;
    await undo(await box.bus(), id, {});
    const left = FILES.filter((path) => box.read(path) !== 'END\n').length;
    return [
      {
        what: `Replies of ${FILES.length} edits, under ${kills} kills`,
        ours:
          `${edits.length} edits, ${results.filter(({ recovered }) => recovered).length} of them collected after a kill: ` +
          `${failed} refused or unknown; ${wrongFiles} files with an edit lost, repeated or out of order; ${left} left after undo`,
        ok: failed + wrongFiles + left === 0,
      },
    ];
  });
