#!/usr/bin/env node
/**
 * Stands in for each `PROGRAM.js`, and runs `PROGRAM.code.js` from the bytecode that an earlier run compiled. That takes
 * a fifth off every start. Node has this built in only from version 22.
 */
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Script } from 'node:vm';
import { buildsFolder, logosHome } from '../config/home';

/** By then a program has run the code that it needs at every start. */
const WARM_MS = 1500;

const program = basename(__filename, '.js');
const filename = join(__dirname, `${program}.code.js`);

/**
 * A bus's programs run from a copy under `$LOGOS_HOME`. The command runs where it was installed, which is not ours to
 * write, and each of its subcommands needs other code.
 */
function cacheStem(): string {
  if (program !== 'logos') return join(__dirname, program);
  const { version }: { version: string } = JSON.parse(readFileSync(join(__dirname, 'build.json'), 'utf8'));
  const [subcommand = ''] = process.argv[2]?.match(/^[a-z]+$/) ?? [];
  return join(buildsFolder(logosHome(process.env)), version, `logos-${subcommand}`);
}

const cache = `${cacheStem()}.${process.arch}-${process.versions.v8}.bytecode`;
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new Script(`(function (require, module, __filename, __dirname) {${readFileSync(filename, 'utf8')}\n})`, {
  filename,
  cachedData,
});

let isSaved = cachedData !== undefined && !script.cachedDataRejected;

function save(): void {
  if (isSaved) return;
  isSaved = true;
  const draft = `${cache}.${process.pid}.tmp`;
  try {
    // V8 does not check bytecode for damage, so it must be whole on the disk before it gets its name.
    writeFileSync(draft, script.createCachedData(), { mode: 0o600, flush: true });
    renameSync(draft, cache);
  } catch {
    // With no room or no folder, the next start is only slower.
    if (existsSync(draft)) rmSync(draft);
  }
}

if (!isSaved) {
  setTimeout(save, WARM_MS).unref();
  // A program that failed, or found its id taken, has run too little of its code.
  process.on('exit', (status) => status === 0 && save());
  if (program !== 'logos')
    process.once('SIGTERM', () => {
      save();
      process.kill(process.pid, 'SIGTERM');
    });
}
script.runInThisContext()(require, module, __filename, __dirname);
