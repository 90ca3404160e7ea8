/** The crash tour in a terminal. It runs in a scratch folder, with a home of its own. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { stopBus } from '../../lib/client/bus';
import { steer } from '../../lib/sessions/steer';
import { writeTourProject } from '../../lib/tour/project';
import { runTour } from '../../lib/tour/tour';
import { workspaceAt } from '../../lib/workspace/workspace';
import { withBus } from '../context';
import { Renderer } from '../render';
import { Exit } from '../terminal';

export function demoCommand(program: Command): void {
  program
    .command('demo')
    .description('take the crash tour, which needs no model or key')
    .option('--keep', 'keep its files')
    .action(demo);
}

async function demo({ keep }: { keep?: boolean }): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), 'logos-tour-'));
  writeTourProject(join(scratch, 'cart'));
  const workspace = workspaceAt(join(scratch, 'cart'), join(scratch, 'home'));
  const renderer = new Renderer({ live: true });
  const say = (text: string): void => renderer.line(`\n== ${text}\n`, 'bold');
  const cleanUp = async (): Promise<void> => {
    await stopBus(workspace.stateDir);
    if (keep) say(`The project is in ${workspace.root}, and its LOGOS_HOME is ${workspace.home}.`);
    else rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once('SIGINT', () => void cleanUp().then(() => process.exit(Exit.failed)));

  await withBus(
    (bus) =>
      runTour(bus, {
        say,
        started: () => undefined,
        entry: (entry) => renderer.entry(entry),
        stalled(session) {
          say(`The session has stalled. Resuming it, as "logos resume ${session}" would.`);
          return steer(bus, session, { type: 'resume' });
        },
      }),
    workspace,
  ).finally(cleanUp);
}
