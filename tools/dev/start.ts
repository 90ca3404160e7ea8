/** `npm start`: opens logos.vsix on the sample project, in a profile apart from the person's own. */
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import spawn from 'cross-spawn';
import {
  addressOf,
  CACHE,
  codeServerIn,
  findCodeServer,
  onPath,
  profileFlags,
} from '../../test/editor/support/programs';
import { logosHome } from '../lib/config/home';
import { sampleFolder, writeTourProject } from '../lib/tour/project';

const NO_EDITOR = `logos.vsix is built, but no editor was found to open it. Install one of these, and run "npm start" again:
  Visual Studio Code, with its "code" command on the PATH   https://code.visualstudio.com
  code-server                                               https://coder.com/docs/code-server
Or, in an editor that you have, run "Extensions: Install from VSIX...".`;
const NEXT = 'In the editor, click the Logos icon in the activity bar, or run "Logos: Take the Crash Tour".';

const install = ['--install-extension', resolve('logos.vsix'), '--force'];
const project = sampleFolder(logosHome(process.env));

function run(program: string, args: string[], env = {}) {
  const { status, error } = spawn.sync(program, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  if (status !== 0) throw error ?? new Error(`${program} ended with status ${status}.`);
}

/** A new profile would open on a welcome page and a chat view, and leave little room for Logos. */
function profileNamed(name: string) {
  const user = join(CACHE, name, 'data', 'User');
  const settings = {
    'workbench.startupEditor': 'none',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'telemetry.telemetryLevel': 'off',
  };
  if (mkdirSync(user, { recursive: true, mode: 0o700 }))
    writeFileSync(join(user, 'settings.json'), JSON.stringify(settings));
  return join(CACHE, name);
}

function openDesktop(program: string) {
  const profile = profileFlags(profileNamed('desktop-profile'));
  run(program, [...profile, ...install]);
  run(program, [...profile, '--new-window', project]);
  console.log(NEXT);
}

async function serve() {
  const { program, args, env } = codeServerIn(profileNamed('server-profile'));
  run(program, [...args, ...install], env);
  const password = randomBytes(12).toString('base64url');
  const flags = [
    `--bind-addr=127.0.0.1:${process.env.PORT ?? 0}`,
    '--auth=password',
    '--disable-telemetry',
    '--disable-update-check',
  ];
  const server = spawn(program, [...args, ...flags, project], { env: { ...process.env, ...env, PASSWORD: password } });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => server.kill(signal));
  const address = `${await addressOf(server)}?${new URLSearchParams({ folder: project })}`;
  console.log(`\nOpen      ${address}\nPassword  ${password}\n\n${NEXT}\nCtrl+C ends the editor.`);
}

async function start() {
  if (!existsSync(project)) writeTourProject(project);
  const hasScreen = process.platform !== 'linux' || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  const onMac = '/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code';
  const desktop = hasScreen && onPath('code', 'code-insiders', 'codium', onMac);
  if (desktop) return openDesktop(desktop);
  if (!findCodeServer() && onPath('micromamba')) {
    console.log(`Installing code-server into ${CACHE}`);
    run('micromamba', [
      'create',
      '--yes',
      '--quiet',
      '-p',
      join(CACHE, 'code-server'),
      '-c',
      'conda-forge',
      'code-server',
    ]);
  }
  if (!findCodeServer()) throw new Error(NO_EDITOR);
  return serve();
}

start().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
