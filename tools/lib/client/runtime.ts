/**
 * Which build a bus runs on. Each build is copied under `$LOGOS_HOME`, so that its processes can still restart after
 * an update has removed the folder that they came from.
 */
import { randomUUID } from 'node:crypto';
import { constants, cpSync, existsSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { uptime } from 'node:os';
import { basename, join } from 'node:path';
import compareBuild from 'semver/functions/compare-build';
import * as z from 'zod';
import { rename } from '../../../router/base/rename';
import { makeFolder, readStored, refuseNewerFile, writeStored } from '../../../router/base/stored';
import { statePaths } from '../../../router/protocol/state-dir';
import { runningIds } from '../../../router/supervisor/processes';
import { versionOf } from '../../../router/supervisor/program';
import { buildsFolder } from '../config/home';
import { FFI_ADDON, RIPGREP } from '../workspace/native';
import { knownStateDirs, type Workspace } from '../workspace/workspace';

const BusFile = z.object({ format: z.literal(1), version: z.string(), runtime: z.string() });
type BusFile = z.infer<typeof BusFile>;

const KEEP_MS = 24 * 60 * 60 * 1000;
const EDITOR_ONLY = new Set(['extension.js', 'language-client.js', 'language-server.js', 'media', 'types']);

export const isNewer = (version: string, than: string): boolean => compareBuild(version, than) > 0;

export const scriptOf = (runtime: string, program: string): string => join(runtime, `${program}.js`);

export function currentBuild(stateDir: string): BusFile | undefined {
  return readStored(statePaths.bus(stateDir), BusFile, { cache: true });
}

/** Says that the bus should run: on the build in `source`, unless it already runs on one that is as new. */
export function markBusUp({ home, stateDir }: Workspace, source: string): BusFile {
  const version = versionOf(source);
  const current = currentBuild(stateDir);
  if (current && isNewer(current.version, version) && existsSync(current.runtime)) return current;
  if (current?.version === version && isIntact(current.runtime)) return current;
  const wanted: BusFile = { format: 1, version, runtime: install(home, source, version) };
  writeStored(statePaths.bus(stateDir), wanted, { cache: true });
  return wanted;
}

export function markBusDown(stateDir: string): void {
  refuseNewerFile(statePaths.bus(stateDir), BusFile.shape.format.value);
  rmSync(statePaths.bus(stateDir), { force: true });
}

/** Removes the copies that no bus runs on. A recent one stays, since a process of it may still be finishing its work. */
export async function removeOldBuilds(home: string): Promise<void> {
  const stateDirs = knownStateDirs(home);
  // The bus of a newer Logos may run on any of them.
  if (stateDirs.some((stateDir) => !currentBuild(stateDir) && runningIds(stateDir).length > 0)) return;
  const wanted = new Set(stateDirs.map((stateDir) => currentBuild(stateDir)?.runtime));
  const folder = buildsFolder(home);
  const builds = readdirSync(folder).map((name) => ({
    path: join(folder, name),
    installed: statSync(join(folder, name)).mtimeMs,
  }));
  // A build can be in use until its successor is installed, so the newest of the old builds is kept too.
  const settled = builds
    .filter(({ installed }) => Date.now() - installed > KEEP_MS)
    .sort((a, b) => b.installed - a.installed);
  for (const { path } of settled.slice(1)) if (!wanted.has(path)) await rm(path, { recursive: true, force: true });
}

/** A copy is not synced, so a power cut may have torn one that was made before this boot. */
function isIntact(runtime: string): boolean {
  const made = statSync(join(runtime, 'build.json'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return made > Date.now() - uptime() * 1000;
}

function install(home: string, source: string, version: string): string {
  const runtime = join(buildsFolder(home), version);
  if (isIntact(runtime)) return runtime;
  const temp = `${runtime}.${randomUUID()}.tmp`;
  makeFolder(temp);
  try {
    const filter = (path: string): boolean => !EDITOR_ONLY.has(basename(path));
    cpSync(source, temp, { recursive: true, mode: constants.COPYFILE_FICLONE, filter });
    addNatives(source, temp);
    // Some systems give a copy the time of its original.
    utimesSync(join(temp, 'build.json'), new Date(), new Date());
    if (!isIntact(runtime)) rmSync(runtime, { recursive: true, force: true });
    rename(temp, runtime);
  } catch (error) {
    rmSync(temp, { recursive: true, force: true });
    // Another client may have installed the same build meanwhile.
    if (!existsSync(runtime)) throw error;
  }
  return runtime;
}

/** A .vsix is made for one platform and holds these. The npm package is for all, so npm installs them beside it. */
function addNatives(source: string, runtime: string): void {
  const installed = createRequire(scriptOf(source, 'logos'));
  const add = (name: string, find: () => string): void => {
    const target = join(runtime, 'native', name);
    if (!existsSync(target)) cpSync(find(), target);
  };
  const { platform, arch } = process;
  add(RIPGREP, () => z.object({ rgPath: z.string() }).parse(installed('@vscode/ripgrep')).rgPath);
  if (platform === 'win32')
    add(FFI_ADDON, () => installed.resolve(`@koromix/koffi-win32-${arch}/win32_${arch}/koffi.node`));
}
