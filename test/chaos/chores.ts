/**
 * The work that sessions do while they are killed, and the judge of it. A chore is a command that writes a line in a
 * ledger outside Logos, then an edit that adds a line to a file. Either would show if it ran twice.
 */
import { verifyFile } from '../../tools/lib/sessions/verify';
import { ledgerLines, ledgerOf } from '../support/echo';
import { eventually, type Sandbox } from '../support/sandbox';
import { call, type Script } from '../support/scripted-model';

export interface Worker {
  name: string;
  id: string;
  chores: number;
  /** Messages typed during the turn. */
  typed: string[];
}

export class Chores {
  readonly workers: Worker[] = [];
  /** How often each round of each session was requested from the model. */
  private readonly requests = new Map<string, number>();

  constructor(
    private readonly box: Sandbox,
    private readonly commandSeconds = 0.03,
  ) {
    box.model.keepsRequests = false;
    box.model.script = this.script;
  }

  private readonly script: Script = ({ messages }, round) => {
    const [name, chores] = messages.find(({ role }) => role === 'user').content.split(/\s/);
    const key = `${name} ${round}`;
    this.requests.set(key, (this.requests.get(key) ?? 0) + 1);
    const chore = Math.floor((round - 1) / 2);
    if (round === 0) return call('read_file', { path: `${name}.txt` });
    if (chore >= Number(chores)) return { text: 'Done.' };
    const step =
      round % 2
        ? call('shell', {
            command: `echo ${name}-${chore} >> '${ledgerOf(this.box)}'; sleep ${this.commandSeconds}; echo did ${name}-${chore}`,
          })
        : call('edit_file', { path: `${name}.txt`, old_text: 'END', new_text: `chore ${chore}\nEND` });
    return { ...step, text: ['On ', 'it.'], pauseMs: 5 };
  };

  async start(chores: number) {
    const worker = { name: `w${this.workers.length}`, id: '', chores, typed: [] };
    this.workers.push(worker);
    this.box.write(`${worker.name}.txt`, 'END\n');
    worker.id = await this.box.start(`${worker.name} ${chores}`, { yes: true });
    return worker;
  }

  /** Does what a person would: Resume if it has stalled, and Go on if an outcome is unknown. Says whether it is done. */
  async tend({ id }: Worker) {
    const { state, question, reason } = await this.box.status(id);
    if (question?.kind === 'unknown') await this.box.steer(id, { type: 'answer', ask: question.seq, yes: false });
    else if (state === 'stalled') await this.box.steer(id, { type: 'resume' });
    else if (question || !['idle', 'running', 'waiting'].includes(state))
      throw new Error(`${id} is ${state}: ${reason}`);
    return state === 'idle';
  }

  finish(worker: Worker) {
    return eventually(() => this.tend(worker), `${worker.id} to finish`, 120_000);
  }

  async judge() {
    const ledger = ledgerLines(this.box);
    const tally = { effects: 0, repeated: 0, lost: 0, unknown: 0, wrong: 0, requestedAgain: 0 };
    for (const { name, id, chores, typed } of this.workers) {
      await verifyFile(this.box.paths(id).transcript);
      const results = this.box.entries(id, 'result');
      const file = this.box.read(`${name}.txt`).split('\n');
      const inputs = this.box.entries(id, 'input').map(({ text }) => text);
      const count = (lines: string[], line: string, mayBeLost = false) => {
        const found = lines.filter((other) => other === line).length;
        tally.repeated += Math.max(0, found - 1);
        if (found === 0 && !mayBeLost) tally.lost++;
      };
      for (let chore = 0; chore < chores; chore++) {
        const [command, edit] = results.slice(1 + 2 * chore);
        const unknown = command?.code === 'OutcomeUnknown';
        tally.effects += 2;
        if (unknown) tally.unknown++;
        else if (command?.isError || !command?.text.startsWith(`did ${name}-${chore}`)) tally.wrong++;
        if (!edit?.anchor || edit.isError) tally.wrong++;
        count(ledger, `${name}-${chore}`, unknown);
        count(file, `chore ${chore}`);
      }
      for (const text of typed) count(inputs, text);
    }
    for (const times of this.requests.values()) tally.requestedAgain += times - 1;
    return { ...tally, clean: tally.repeated + tally.lost + tally.wrong === 0 };
  }
}
