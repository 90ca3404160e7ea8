/** What sessions and the bus have stored, and the commands that read it. */
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { statePaths } from '../../../router/protocol/state-dir';
import { workspaceAt } from '../../../tools/lib/workspace/workspace';
import { eventually } from '../../support/eventually';
import { call } from '../../support/scripted-model';
import { TranscriptBuilder } from '../../support/transcripts';
import { longTranscript } from '../starts';
import { Conversation } from './conversation';
import { logos, occurrences, type Subject, times } from './subject';

const transcript: Subject = {
  of: 'entries of 1 KB',
  usual: 5000,
  async prepare(box, size) {
    const built = longTranscript('long', size, 'test/scripted');
    built.finish();
    built.save(box.workspace);
    await box.bus();
    const run = (command: string, ...args: string[]) => logos(box, command, 'long', ...args);
    const turn = () => box.logos('run', 'Go on', '--session', 'long');
    const rested = () => eventually(() => !box.pid('session:long'));
    return async (time) => {
      const shown = await time('`logos show`', () => run('show'));
      assert.equal(occurrences(shown, '● read_file'), built.state.lastCall);
      assert.match(await time('`logos verify`', () => run('verify')), /I1-I4 hold/);
      const fork = await time('`logos fork`', () => run('fork', '--at', String(size)));
      assert.equal((await box.status(fork.trim())).title, 'Go (fork)');
      assert.match(await time('`logos undo`, with nothing to undo', () => run('undo')), /nothing to undo/);

      box.model.script = () => call('shell', { command: 'touch asked' });
      assert.equal((await time('`logos run --session`, until it asks', turn)).code, 3);
      await time('`logos deny`', () => run('deny'));
      await eventually(async () => (await box.status('long')).question);
      box.model.script = () => ({ text: [new Promise(() => undefined)] });
      await time('`logos approve`', () => run('approve'));
      await time('`logos stop`', () => run('stop'));
      await box.reaches('long', 'stopped');
      await rested();
      box.model.script = () => ({ text: 'Finished.' });
      assert.match(await time('`logos resume`', () => run('resume')), /Finished/);
      await rested();

      const session = await Conversation.begin(box, 'long');
      for (const [which, id] of Object.entries({ first: 1, last: built.state.lastCall })) {
        await time(`\`read_output\` of the ${which} result`, () =>
          session.call('read_output', { id: `c${id}` }, /compute\(input\)/),
        );
      }
      await session.end();
    };
  },
};

export function shortTranscript(id: string) {
  const built = new TranscriptBuilder(id);
  built.input(`Task ${id}`);
  for (const _ of times(10)) built.round('A line of some file, as read.\n'.repeat(30));
  built.finish();
  return built;
}

const sessions: Subject = {
  of: 'sessions',
  usual: 100,
  async prepare(box, size) {
    const other = join(box.folder, 'other');
    mkdirSync(other);
    for (const index of times(size)) shortTranscript(`s${index}`).save(workspaceAt(other, box.home));
    return async (time) => {
      assert.match(await time('`logos attach`, to list', () => logos(box, 'attach')), new RegExp(`other +${size}`));
      const attached = await time('`logos attach`, to move them', () => logos(box, 'attach', other));
      assert.match(attached, new RegExp(`Attached ${size} `));
      for (const how of ['with no cache', 'again']) {
        const listed = await time(`\`logos sessions\`, ${how}`, () => logos(box, 'sessions'));
        assert.equal(occurrences(listed, 'Task s'), size);
      }
      await time('`logos up`', () => logos(box, 'up'));
      await time('`logos stop --all`', () => logos(box, 'stop', '--all'));
      assert.match(await time('`logos run`', () => logos(box, 'run', 'Go')), /Done/);
    };
  },
  passes: 1,
};

const events: Subject = {
  of: 'events',
  usual: 5000,
  async prepare(box, size) {
    await box.bus();
    const peer = await box.peer({ id: 'busy' });
    for (const index of times(size)) peer.publish({ index });
    await peer.leave();
    await box.killAll();
    return async (time) => {
      assert.equal(occurrences(await time('`logos events`', () => logos(box, 'events')), '{"index":'), size);
      const lines = await time('`logos events --json`', () => logos(box, 'events', '--json'));
      assert.equal(occurrences(lines, '{"index":'), size);
      assert.match(await time('`logos verify`', () => logos(box, 'verify', statePaths.events(box.stateDir))), /^OK/);
      assert.match(await time('`logos up`', () => logos(box, 'up')), /is up/);
      assert.match(await time('`logos status`', () => logos(box, 'status')), /read_file/);
      await time('`logos down`', () => logos(box, 'down'));
      assert.equal(box.pid('router'), undefined);
    };
  },
};

export const history = [transcript, sessions, events];
