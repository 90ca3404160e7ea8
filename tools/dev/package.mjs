// Packs the build in dist/ as logos.vsix for this system, or as logos-TARGET.vsix for each target that is named.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createVSIX, listFiles, PackageManager } from '@vscode/vsce';
import spawn from 'cross-spawn';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const here = `${process.platform}-${process.arch}`;
const known = readdirSync('dist/native').flatMap((name) => /^lock-(.+)\.node$/.exec(name)?.[1] ?? []);

/** npm installs only this system's ripgrep and FFI addon, so those of another are fetched, in the same versions. */
function fetchNatives(target, stage) {
  const fetch = (name, version, file, into) => {
    const folder = join(stage, 'fetched');
    const flags = ['--prefix', folder, '--force', '--no-save', '--ignore-scripts', '--no-audit', '--loglevel=error'];
    if (spawn.sync('npm', ['install', ...flags, `${name}@${version}`], { stdio: 'inherit' }).status !== 0) {
      throw new Error(`${name} could not be fetched.`);
    }
    cpSync(join(folder, 'node_modules', name, file), join(stage, into), { recursive: true });
  };
  const { version } = JSON.parse(readFileSync('node_modules/@vscode/ripgrep/package.json', 'utf8'));
  fetch(`@vscode/ripgrep-${target}`, version, 'bin', 'dist/native');
  const ffi = `@koromix/koffi-${target}`;
  const pinned = manifest.optionalDependencies[ffi];
  if (pinned) fetch(ffi, pinned, `${target.replace('-', '_')}/koffi.node`, `dist/native/ffi-${target}.node`);
}

/** The editor shows only pictures and links that are on the web. Without a repository they would all be broken. */
function dropRelativeLinks(path) {
  const text = readFileSync(path, 'utf8').replace(/^!\[.*\]\((?!https:).*\)\n+/gm, '');
  writeFileSync(path, text.replace(/\[([^\]]*)\]\((?!https:)([^)]*)\)/g, '$1 (`$2`)'));
}

async function pack(target, output) {
  if (!known.includes(target)) throw new Error(`There is no target "${target}". The targets are ${known.join(', ')}.`);
  const stage = mkdtempSync(join(tmpdir(), 'logos-stage-'));
  try {
    const files = await listFiles({ packageManager: PackageManager.None });
    const fits = (file) =>
      !file.startsWith('dist/native/') || (file.endsWith('.node') ? file.includes(target) : target === here);
    for (const file of [...files.filter(fits), '.vscodeignore']) cpSync(file, join(stage, file));
    if (target !== here) fetchNatives(target, stage);
    if (!manifest.repository) for (const page of ['README.md', 'CHANGELOG.md']) dropRelativeLinks(join(stage, page));
    const options = { dependencies: false, allowMissingRepository: true };
    await createVSIX({ ...options, cwd: stage, target, packagePath: resolve(output) });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

const targets = process.argv.slice(2);
if (targets.length === 0) await pack(here, 'logos.vsix');
for (const target of targets) await pack(target, `logos-${target}.vsix`);
