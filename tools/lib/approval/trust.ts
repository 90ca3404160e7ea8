/** A command that only reads is harmless only if the session cannot have changed its program or its configuration. */
import { delimiter, dirname } from 'node:path';
import which from 'which';
import { asksVersion } from './harmless';
import { type Invocation, programName } from './invocation';
import type { PathGuard } from './paths';
import { INTERPRETER, PROJECT_TOOLS, WRAPPERS } from './programs';
import { fileInVariable, filesNamedBy, gitSetup, repositoryOf, searchPath, widensRipgrep } from './setup';

/** A sentence on why the command cannot be trusted to only read in `folder`, or undefined if it can. */
export async function distrustOf(
  guard: PathGuard,
  invocation: Invocation,
  folder: string,
): Promise<string | undefined> {
  const { program, head, args } = invocation;
  const ripgrepConfig = program === 'rg' ? fileInVariable('RIPGREP_CONFIG_PATH', folder) : [];
  const loaded = [...fileInVariable('BASH_ENV', folder), ...ripgrepConfig];
  const changeable =
    (await programInWorkspace(guard, program, folder)) ?? loaded.find((file) => guard.isEditable(file));
  if (changeable) return dependsOn(changeable);
  if (ripgrepConfig.some(widensRipgrep)) return "Ripgrep's config has it run a program or show further files.";
  return program === 'git' && !asksVersion([...head, ...args]) ? distrustOfGit(guard, folder) : undefined;
}

const dependsOn = (path: string): string => `It depends on ${path}, which lies in the workspace.`;

/** The file that the shell would run for this name, if that or the link to it is in the workspace. */
async function programInWorkspace(guard: PathGuard, name: string, folder: string): Promise<string | undefined> {
  const pathExt = process.platform === 'win32' ? `.PS1;${process.env.PATHEXT ?? '.EXE;.CMD;.BAT;.COM'}` : undefined;
  const found = await which(name, { path: searchPath(folder).join(delimiter), pathExt, nothrow: true });
  return found && [found, dirname(found)].some((path) => !guard.classify(path).outside) ? found : undefined;
}

async function distrustOfGit(guard: PathGuard, folder: string): Promise<string | undefined> {
  const top = repositoryOf(folder);
  if (!top) return 'It does not run in an ordinary git repository.';
  const setup = await gitSetup(top);
  if (!setup) return "Git's config cannot be read.";
  // A hook may run any script of the project, wherever it lies itself.
  if (setup.indexHook) return `Git would run the hook ${setup.indexHook}.`;
  const named = setup.helpers.flatMap((words) => filesNamedBy(words, top));
  const changeable = [...setup.configFiles, ...named].find((file) => guard.isEditable(file));
  if (changeable) return dependsOn(changeable);
  for (const [first = ''] of setup.helpers) {
    const name = programName(first);
    if (INTERPRETER.test(name) || PROJECT_TOOLS.has(name) || WRAPPERS.has(name))
      return `Git's config has it run ${name}, which can load the project's code.`;
    const planted = first === name && (await programInWorkspace(guard, name, top));
    if (planted) return dependsOn(planted);
  }
  return undefined;
}
