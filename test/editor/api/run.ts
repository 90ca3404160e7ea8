/** Runs suite.ts inside an editor with @vscode/test-electron: in code-server, or with `--desktop` in VS Code. */
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { runTests } from '@vscode/test-electron';
import { build } from 'esbuild';
import manifest from '../../../package.json';
import { Sandbox } from '../../support/sandbox';
import { call } from '../../support/scripted-model';
import { findCodeServer, profileFlags } from '../support/programs';

/** It notes each start, and runs until the file `go` appears. */
const JOB = `const fs = require('fs');
fs.appendFileSync('runs', 'run\\n');
const timer = setInterval(() => fs.existsSync('go') && (console.log('finished'), clearInterval(timer)), 20);`;

function launcher(folder: string) {
  const path = join(folder, 'code');
  const script = '#!/bin/sh\nexec node --import tsx test/editor/api/code-server.ts "$@"\n';
  writeFileSync(path, script, { mode: 0o700 });
  return path;
}

async function main() {
  const box = await Sandbox.create({ files: { 'job.cjs': JOB }, script: [call('shell', { command: 'node job.cjs' })] });
  try {
    const suite = join(box.folder, 'suite.js');
    await build({
      entryPoints: ['test/editor/api/suite.ts'],
      outfile: suite,
      bundle: true,
      platform: 'node',
      external: ['vscode'],
    });
    const desktop = process.argv.includes('--desktop') || !findCodeServer();
    await runTests({
      // Without a path, the oldest VS Code that Logos supports is downloaded.
      version: manifest.engines.vscode.slice(1),
      vscodeExecutablePath: desktop ? process.env.LOGOS_VSCODE : launcher(box.folder),
      extensionDevelopmentPath: resolve('.'),
      extensionTestsPath: suite,
      extensionTestsEnv: { LOGOS_HOME: box.home },
      launchArgs: [box.root, ...profileFlags(join(box.folder, 'editor'))],
    });
  } finally {
    await box.dispose();
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
