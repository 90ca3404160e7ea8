/** Runs the examples of the manual as they are printed, and other providers in processes of their own. */
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { livingNode } from '../../router/protocol/table';
import { ledgerOf, programPath } from './echo';
import { eventually, type Sandbox } from './sandbox';

/** The code block of a page whose first line is a comment that names `file`. */
export function example(page: string, file: string) {
  const blocks = readFileSync(join('docs', page), 'utf8').split(/^```\w*\r?\n/m);
  const block = blocks.find((text) => text.split(/\s/)[1] === file);
  if (!block) throw new Error(`${page} has no example named ${file}`);
  return block;
}

/** Resolves once the process has joined the bus as `id`. */
export async function joined<Started extends ReturnType<Sandbox['spawn']>>(box: Sandbox, id: string, started: Started) {
  const { peer } = await box.bus();
  const { child, output } = started;
  await eventually(() => livingNode(peer.table, id)?.pid === child.pid || child.exitCode !== null, `${id} to join`);
  if (child.exitCode !== null) throw new Error(output.stderr);
  return started;
}

/** Runs a script in the workspace, where `logos` is this checkout. */
export function runScript(box: Sandbox, file: string, code: string, env = {}) {
  const modules = join(box.folder, 'node_modules');
  if (!existsSync(modules)) {
    mkdirSync(modules);
    symlinkSync(resolve('.'), join(modules, 'logos'), 'junction');
  }
  box.write(`../${file}`, code);
  return box.spawn(process.execPath, [join(box.folder, file)], { env: { ...box.env, ...env } });
}

interface Part {
  name: string;
  /** The name of its read. It also provides `NAME_stamp`, an outward call, and `NAME_add`, a reversible one. */
  tool: string;
  word?: string;
  version?: string;
  requires?: Record<string, string>;
  onConflict?: string;
}

export const launchPart = (box: Sandbox, part: Part) =>
  box.spawn(process.execPath, [
    programPath('part.cjs'),
    join(box.runtime, 'sdk.js'),
    ledgerOf(box),
    JSON.stringify(part),
  ]);

export const startPart = (box: Sandbox, part: Part) => joined(box, `tool:${part.name}`, launchPart(box, part));
