/** A code-server with a profile of its own, and a Chromium to drive it. Neither reaches beyond loopback. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { chromium } from 'playwright-core';
import { addressOf, codeServerIn, findChromium } from './programs';

export interface ServerOptions {
  /** User settings. */
  settings?: object;
  /** The folders of further extensions. */
  extensions?: string[];
  /** Leaves Workspace Trust on, so that a folder opens in Restricted Mode. */
  trust?: boolean;
}

const AN_HOUR_MS = 3_600_000;
const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.colorTheme': 'Dark Modern',
  'workbench.reduceMotion': 'on',
  'workbench.tips.enabled': false,
  // A tooltip under a resting pointer would cover the next thing to click, so one opens only when a test asks for it.
  'workbench.hover.delay': AN_HOUR_MS,
  'workbench.hover.reducedDelay': AN_HOUR_MS,
  'editor.hover.enabled': 'off',
  // A webview takes the focus a moment after it is given it, and a test can open a picker within that moment.
  'workbench.quickOpen.closeOnFocusLost': false,
  'extensions.autoCheckUpdates': false,
  'chat.disableAIFeatures': true,
  'git.enabled': false,
  'remote.autoForwardPorts': false,
  'telemetry.telemetryLevel': 'off',
  'typescript.disableAutomaticTypeAcquisition': true,
  'security.workspace.trust.startupPrompt': 'never',
};

export async function startServer(profile: string, env: NodeJS.ProcessEnv, options: ServerOptions = {}) {
  const { settings, extensions = [], trust } = options;
  const command = codeServerIn(profile);
  mkdirSync(join(profile, 'data', 'User'), { recursive: true });
  writeFileSync(join(profile, 'data', 'User', 'settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
  if (mkdirSync(join(profile, 'extensions'), { recursive: true })) {
    for (const folder of extensions) symlinkSync(resolve(folder), join(profile, 'extensions', basename(folder)));
  }

  const off = ['telemetry', 'update-check', 'getting-started-override', 'proxy', ...(trust ? [] : ['workspace-trust'])];
  const flags = ['--auth=none', '--bind-addr=127.0.0.1:0', '--ignore-last-opened'];
  const child = spawn(command.program, [...command.args, ...flags, ...off.map((name) => `--disable-${name}`)], {
    env: { ...env, ...command.env, XDG_DATA_HOME: profile },
    detached: true,
  });
  const exited = once(child, 'exit');
  let alive = true;
  return {
    address: await addressOf(child),
    isAlive: () => alive,
    /** Kills the editor's whole process group, which only a detached process outlives. */
    async kill() {
      if (alive) process.kill(-child.pid, 'SIGKILL');
      alive = false;
      await exited;
    },
  };
}

export function startBrowser() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Chromium was not found. Put it on the PATH, or name it in LOGOS_CHROMIUM.');
  return chromium.launch({
    executablePath,
    args: ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
