/** The `logos` command: a thin front end to `tools/lib` that works on the current folder's workspace. */
import { Command, CommanderError } from 'commander';
import { hasCode, messageOf } from '../../router/base/errors';
import { isDiskFull } from '../../router/base/stored';
import { versionOf } from '../../router/supervisor/program';
import { busCommands } from './commands/bus';
import { changeCommands } from './commands/changes';
import { deleteCommand } from './commands/delete';
import { demoCommand } from './commands/demo';
import { doctorCommand } from './commands/doctor';
import { historyCommands } from './commands/history';
import { modelsCommand } from './commands/models';
import { mountCommands } from './commands/mount';
import { rulesCommand } from './commands/rules';
import { shardsCommand } from './commands/shards';
import { steeringCommands } from './commands/steering';
import { Exit, warn } from './terminal';

const program = new Command('logos')
  .description('Coding agents that survive any crash and never overwrite each other.')
  .version(versionOf(__dirname))
  .showHelpAfterError('"logos --help" lists the commands and their options.')
  .exitOverride();

const groups = [
  steeringCommands,
  historyCommands,
  deleteCommand,
  changeCommands,
  rulesCommand,
  modelsCommand,
  doctorCommand,
  busCommands,
  mountCommands,
  shardsCommand,
  demoCommand,
];
for (const addTo of groups) addTo(program);

// A reader such as `head` may close the pipe early, which is not a failure.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? Exit.done : Exit.failed));

// Left to find the arguments itself, Commander takes the desktop editor's runtime for a packaged Electron app.
program.parseAsync(process.argv).catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? Exit.done : Exit.usage;
  else {
    warn(
      `logos: ${isDiskFull(error) ? `The disk is full (${messageOf(error)}). Make room and try again.` : messageOf(error)}`,
    );
    process.exitCode = hasCode(error, 'Usage') ? Exit.usage : Exit.failed;
  }
});
