/**
 * Power cuts. A kill leaves the page cache intact, so it cannot show that a sync is missing. Here a session runs once
 * while every sync is recorded. The disk is then rebuilt as a cut after each sync could leave it, with only the bytes
 * and the names that were synced, and the session is resumed from there.
 */
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { sessionIds } from '../../tools/lib/sessions/folder';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { copyOfBuild } from '../support/builds';
import { ledgerLines, ledgerOf, programPath } from '../support/echo';
import { seeded } from '../support/random';
import { eventually, type Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { inSandbox, type Scenario, type Trial } from './scenario';

const RECORDER = programPath('record-syncs.cjs');
const { snapshot } = createRequire(RECORDER)(RECORDER);

interface Sync {
  at: number;
  inode: string;
  bytes?: string;
  names?: { name: string; inode: string; isFolder: boolean }[];
  /** The size of the ledger when the sync returned. */
  ledger: number;
}

/** Long enough to be stored as a blob, which undo then needs. */
const BODY = Array.from({ length: 200 }, (_, line) => `Line ${line} of a file that is too long to be inlined.\n`).join(
  '',
);
const BEFORE = { 'a.txt': `${BODY}END\n`, 'b.txt': 'END\n', 'old.txt': `old\n${BODY}` };
const AFTER = { 'a.txt': `${BODY}one\ntwo\nEND\n`, 'moved/b.txt': 'two\nEND\n', 'new/deep/c.txt': 'new\n' };
const COMMANDS = ['first', 'second'];

/** Each command and each edit would show if it ran twice. */
function script(box: Sandbox) {
  const command = (name: string) => call('shell', { command: `echo ${name} >> '${ledgerOf(box)}'` });
  const addLine = (path: string, line: string) => ['edit_file', { path, old_text: 'END', new_text: `${line}\nEND` }];
  return [
    { calls: Object.keys(BEFORE).map((path) => ['read_file', { path }]) },
    command('first'),
    { calls: [addLine('a.txt', 'one')] },
    call('write_file', { path: 'new/deep/c.txt', content: 'new\n' }),
    { calls: [addLine('a.txt', 'two'), addLine('b.txt', 'two')] },
    call('move_file', { from: 'b.txt', to: 'moved/b.txt' }),
    command('second'),
    call('delete_file', { path: 'old.txt' }),
  ];
}

const pathsUnder = (folder: string) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));

function filesIn(folder: string) {
  const files = pathsUnder(folder).filter((path) => statSync(path).isFile());
  return Object.fromEntries(files.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}

/** Runs the session once. What was there before it counts as synced. */
async function record(box: Sandbox) {
  const log = join(box.folder, 'syncs.jsonl');
  writeFileSync(ledgerOf(box), '');
  const initial: Sync[] = [box.root, box.home].flatMap((top) => [top, ...pathsUnder(top)]).map(snapshot);
  const [root, home] = [box.root, box.home].map((top) => snapshot(top).inode);
  const env = {
    ...box.env,
    NODE_OPTIONS: `--require ${JSON.stringify(RECORDER)}`,
    SYNC_LOG: log,
    LEDGER: ledgerOf(box),
  };
  const run = box.spawn(process.execPath, [join(box.runtime, 'logos.js'), 'run', '--yes', 'Go'], { env });
  const { code, stderr } = await run.done;
  if (code !== 0) throw new Error(`The session to record failed: ${stderr}`);
  await box.killAll();
  const lines = readFileSync(log, 'utf8').split('\n').slice(0, -1);
  const syncs: Sync[] = lines.map((line) => JSON.parse(line));
  return { initial, syncs, root, home, ledger: readFileSync(ledgerOf(box)) };
}
type Recording = Awaited<ReturnType<typeof record>>;

/** Leaves only what the first `count` syncs stored. Commands count as run if they began before the next sync ended. */
function cutPower(box: Sandbox, { initial, syncs, root, home, ledger }: Recording, count: number) {
  const durable = [...initial, ...syncs.slice(0, count)].sort((a, b) => a.at - b.at);
  const disk = new Map(durable.map((sync) => [sync.inode, sync]));
  const restore = (path: string, inode: string, isFolder: boolean) => {
    if (!isFolder) return writeFileSync(path, disk.get(inode)?.bytes ?? '', 'base64');
    mkdirSync(path);
    for (const child of disk.get(inode)?.names ?? []) restore(join(path, child.name), child.inode, child.isFolder);
  };
  rmSync(box.root, { recursive: true });
  restore(box.root, root, true);
  // The installed build is left alone: Logos copies it anew after a reboot, which cannot be imitated here.
  const workspaces = disk.get(home).names.find(({ name }) => name === 'workspaces');
  rmSync(join(box.home, 'workspaces'), { recursive: true, force: true, maxRetries: 5 });
  if (workspaces) restore(join(box.home, 'workspaces'), workspaces.inode, true);
  writeFileSync(ledgerOf(box), ledger.subarray(0, syncs[count]?.ledger));
}

/** Resumes as a person would, and returns what is wrong at the end. */
async function resumeAndJudge(box: Sandbox): Promise<{ faults: string[]; unknown: number }> {
  const [id] = sessionIds(box.workspace).filter((found) => 'transcript.jsonl' in filesIn(box.paths(found).folder));
  if (!id || box.entries(id, 'input').length === 0) {
    const untouched = ledgerLines(box).length === 0 && isDeepStrictEqual(filesIn(box.root), BEFORE);
    return { faults: untouched ? [] : ['there are effects, but no transcript of them'], unknown: 0 };
  }
  await box.bus();
  await eventually(async () => {
    const { state, question, reason } = await box.status(id);
    if (question?.kind === 'unknown') await box.steer(id, { type: 'answer', ask: question.seq, yes: false });
    else if (state === 'stalled') await box.steer(id, { type: 'resume', yes: true });
    else if (question || !['idle', 'running', 'waiting'].includes(state)) throw new Error(`it is ${state}: ${reason}`);
    return state === 'idle';
  }, 'the session to finish');
  await verifyFile(box.paths(id).transcript);

  const errors = box.entries(id, 'result').filter(({ isError }) => isError);
  const commands = box.entries(id, 'dispatch').filter(({ provider }) => provider === 'shell');
  const unknown = errors.filter(
    ({ code, call }) => code === 'OutcomeUnknown' && commands.some((it) => it.call === call),
  );
  const faults = errors.filter((result) => !unknown.includes(result)).map(({ text }) => `a call failed: ${text}`);
  const runs = COMMANDS.map((name) => ledgerLines(box).filter((line) => line === name).length);
  if (runs.some((count) => count > 1)) faults.push('a command was repeated');
  if (runs.filter((count) => count === 0).length > unknown.length) faults.push('a command was lost');
  if (!isDeepStrictEqual(filesIn(box.root), AFTER))
    faults.push(`the files are wrong: ${Object.keys(filesIn(box.root))}`);
  const { stderr } = await box.logos('undo', id, '--yes');
  if (!isDeepStrictEqual(filesIn(box.root), BEFORE)) faults.push(`undo did not bring the files back: ${stderr}`);
  return { faults, unknown: unknown.length };
}

/** Every cut, with the riskiest first: just after a command has begun, and just after a file has got its new name. */
function cutsOf({ syncs, root }: Recording, seed: number) {
  const random = seeded(seed);
  const all = Array.from({ length: syncs.length + 1 }, (_, count) => count);
  const afterCommand = all.find((count) => syncs[count]?.ledger > 0);
  const afterEdit = all.find((count) => syncs[count - 1]?.inode === root);
  const shuffled = all.map((count) => [random.below(2 ** 30), count]).sort(([a], [b]) => a - b);
  return [...new Set([afterCommand, afterEdit, ...shuffled.map(([, count]) => count)])];
}

function cutAndResume({ seed, size }: Trial, runtime?: string) {
  return inSandbox({ files: BEFORE, runtime }, async (box) => {
    box.model.script = script(box);
    const recording = await record(box);
    const all = cutsOf(recording, seed);
    const cuts = all.slice(0, size(all.length));
    const faults: string[] = [];
    let unknown = 0;
    for (const count of cuts) {
      cutPower(box, recording, count);
      const found = await resumeAndJudge(box).catch((error) => ({ faults: [error.message], unknown: 0 }));
      faults.push(...found.faults.map((fault) => `after sync ${count}, ${fault}`));
      unknown += found.unknown;
      await box.killAll();
    }
    return { tried: `${cuts.length} of ${all.length} cuts`, faults, unknown };
  });
}

export const powerCuts: Scenario = async (trial) => {
  const { tried, faults, unknown } = await cutAndResume(trial);
  const ours = `${tried}: ${faults.length} faults, ${unknown} outcomes of commands unknown`;
  return [{ what: 'A power cut after each sync of a session', ours: [ours, ...faults].join('; '), ok: !faults.length }];
};

/** Kills cannot tell these builds from the real one. */
const MISSING_SYNCS: [string, RegExp][] = [
  ["the sync of a job's folder", /syncFolder\(\s*jobsFolder\(\s*\w+\s*\)\s*\)/g],
  ["the sync of a journal's appends", /\(0,\s*\w+\.fdatasyncSync\)\(\s*this\.fd\s*\)/g],
];

export const missingSyncs: Scenario = async (trial) => {
  const findings = [];
  for (const [what, pattern] of MISSING_SYNCS.slice(0, trial.size(MISSING_SYNCS.length))) {
    const build = copyOfBuild({ replace: [[pattern, 'void 0']] });
    const few = { ...trial, size: (full: number) => Math.min(2, trial.size(full)) };
    const { tried, faults } = await cutAndResume(few, build.runtime).finally(build.remove);
    findings.push({ what: `The same without ${what}`, ours: `${tried}: ${faults.join('; ')}`, ok: faults.length > 0 });
  }
  return findings;
};
