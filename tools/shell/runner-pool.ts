/** Starts runners. One is kept ready while commands keep coming, so that a command need not wait for Node to start. */
import type { ChildProcess } from 'node:child_process';
import { statePaths } from '../../router/protocol/state-dir';
import { launch, logTail } from '../../router/supervisor/processes';
import type { ProgramStart } from '../../router/supervisor/program';
import { scriptOf } from '../lib/client/runtime';
import type { RunRequest } from '../lib/jobs/job-files';

const SPARE_MS = 5 * 60_000;
const LOG = 'runner';

export class RunnerPool {
  private spare: ChildProcess | undefined;
  private expiry: NodeJS.Timeout | undefined;

  constructor(private readonly start: ProgramStart) {}

  /** Resolves when the runner has started the command, or has gone. */
  async run(request: RunRequest): Promise<void> {
    const runner = this.spare?.connected ? this.spare : this.launch();
    this.spare = undefined;
    await new Promise((resolve) => {
      runner.once('message', resolve).once('exit', resolve).once('error', resolve);
      if (runner.connected) runner.send(request);
    });
  }

  warmUp(): void {
    if (!this.spare?.connected) this.spare = this.launch();
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.spare?.connected && this.spare.disconnect(), SPARE_MS);
  }

  lastFailure(): string {
    return logTail(statePaths.log(this.start.stateDir, LOG));
  }

  private launch(): ChildProcess {
    const { stateDir, runtime } = this.start;
    const script = scriptOf(runtime, 'runner');
    return launch({ stateDir, id: LOG, script, env: process.env, channel: true }).on('error', console.error);
  }
}
