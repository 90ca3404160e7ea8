/** Commands that show and take back what a session changed: diff, keep, undo and rewind. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { LogosError } from '../../../router/base/errors';
import { OnOverlap } from '../../../router/protocol/anchor';
import { countChangedLines, type Difference, differencesOf } from '../../lib/changes/account';
import { type Account, loadAccount } from '../../lib/changes/load';
import { narrow } from '../../lib/changes/revert';
import { readKept, setKept } from '../../lib/changes/reviewed';
import { isUnder, type UndoScope } from '../../lib/changes/scope';
import { describeAuthors, describeSize, unifiedDiff } from '../../lib/changes/wording';
import type { Bus } from '../../lib/client/bus';
import { requirePerson } from '../../lib/config/environment';
import { existingSession } from '../../lib/sessions/folder';
import { forkSession } from '../../lib/sessions/fork';
import { describeRevert, previewUndo, rewindScope, type UndoPreview, undo } from '../../lib/sessions/undo';
import { keyOf } from '../../lib/workspace/paths';
import { currentWorkspace, parseSeq, withBus } from '../context';
import {
  confirm,
  drained,
  Exit,
  isInteractive,
  literal,
  print,
  printJson,
  printTable,
  type Style,
  warn,
  writeExact,
} from '../terminal';

interface ScopeOptions {
  to?: number;
  only?: number;
  hunk?: string[];
}

interface DiffFlags extends ScopeOptions {
  stat?: boolean;
  unreviewed?: boolean;
  json?: boolean;
}

interface UndoOptions extends ScopeOptions {
  commands?: boolean;
  overlap?: OnOverlap;
  overwrite?: string[];
  yes?: boolean;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const withScope = (command: Command): Command =>
  command
    .option('--to <seq>', 'only what followed this entry', parseSeq)
    .addOption(
      new Option('--only <seq>', "only this result: an edit, a command's or an undo")
        .argParser(parseSeq)
        .conflicts('to'),
    )
    .option('--hunk <id>', 'only this hunk, as "logos diff" names it; can be repeated', collect);

const withConsent = (command: Command): Command =>
  command
    .addOption(
      new Option('--overlap <choice>', 'what to do with hunks that were changed again since').choices(
        OnOverlap.options,
      ),
    )
    .option('--overwrite <id>', 'overwrite the later change in this hunk; can be repeated', collect)
    .option('--yes', 'do not ask after the preview');

export function changeCommands(program: Command): void {
  withScope(program.command('diff <id> [paths...]'))
    .description('show what remains changed by a session, its children and its commands')
    .option('--stat', 'list only the files')
    .option('--unreviewed', 'leave out the hunks that you have kept')
    .option('--json')
    .action(diff);
  withScope(program.command('keep <id> [paths...]'))
    .description('mark changes as reviewed')
    .option('--reset', 'mark them as not reviewed')
    .action(keep);
  withConsent(withScope(program.command('undo <id> [paths...]')))
    .description('take back what a session and its children changed')
    .option('--commands', 'also restore the files that changed while its commands ran')
    .action(async (id: string, paths: string[], options: UndoOptions) => {
      // To name a hunk is to mean it, whoever wrote it.
      const scope = scopeOf(id, paths, options, options.commands || options.hunk !== undefined);
      process.exitCode = await withBus((bus) => previewAndUndo(bus, id, scope, options));
    });
  withConsent(program.command('rewind <id>'))
    .description('take the files and the conversation back to an entry, as a new session')
    .requiredOption('--to <seq>', 'the last entry to keep', parseSeq)
    .action(rewind);
}

function scopeOf(id: string, paths: string[], { to, only, hunk }: ScopeOptions, observed: boolean): UndoScope {
  const workspace = currentWorkspace();
  existingSession(workspace, id);
  const keys = paths.length > 0 ? paths.map((path) => keyOf(workspace.root, resolve(path))) : undefined;
  return { after: to, only, keys, hunks: hunk, observed };
}

function requireHunks(id: string, { files }: Account, ids: string[] = []): void {
  const known = new Set(files.flatMap(differencesOf).map((difference) => difference.id));
  const unknown = ids.find((hunk) => !known.has(hunk));
  if (unknown === undefined) return;
  throw new LogosError('NotFound', `There is no hunk ${unknown}, or it has changed. "logos diff ${id}" lists them.`);
}

/** A mistyped path must not pass for a file with no changes. */
function requirePaths({ family }: Account, keys: string[] = []): void {
  const edited = [family.parent, ...family.children].flatMap(({ edits }) => edits.flatMap(({ changes }) => changes));
  const { root } = currentWorkspace();
  const unknown = keys.find(
    (named) => !existsSync(resolve(root, named)) && !edited.some(({ key }) => isUnder([named], key)),
  );
  if (unknown !== undefined)
    throw new LogosError(
      'NotFound',
      `There is no file or folder ${unknown}, and the session changed none of that name.`,
    );
}

async function loadNamed(id: string, paths: string[], options: ScopeOptions): Promise<Account> {
  const scope = scopeOf(id, paths, options, true);
  const account = await loadAccount(currentWorkspace(), id, scope);
  requirePaths(account, scope.keys);
  requireHunks(id, account, options.hunk);
  return account;
}

const DIFF_STYLES: [RegExp, Style][] = [
  [/^(diff |--- |\+\+\+ )/, 'bold'],
  [/^(@@|#)/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
];

async function diff(id: string, paths: string[], options: DiffFlags): Promise<void> {
  const account = await loadNamed(id, paths, options);
  const kept = readKept(currentWorkspace(), id);
  const unreviewed = account.files.flatMap(differencesOf).flatMap((one) => (kept.has(one.id) ? [] : one.id));
  const files = narrow(account.files, { hunks: options.unreviewed ? unreviewed : undefined }).sort((a, b) =>
    a.key < b.key ? -1 : 1,
  );
  const describe = ({
    id,
    authors,
    overlap,
  }: Difference<unknown>): { id: string; by: string; overlappedBy?: string; kept: boolean } => ({
    id,
    by: describeAuthors(account, authors),
    overlappedBy: overlap && describeAuthors(account, overlap.authors),
    kept: kept.has(id),
  });
  const label = (difference: Difference<unknown>): string => {
    const { id, by, overlappedBy, kept } = describe(difference);
    return literal(`${id} by ${by}${overlappedBy ? `, changed since by ${overlappedBy}` : ''}${kept ? ' (kept)' : ''}`);
  };

  if (options.json) {
    printJson(
      files.map((file) => {
        const { key: path, move, status, hunks } = file;
        return {
          path,
          from: move?.before,
          status,
          ...countChangedLines(hunks),
          hunks: differencesOf(file).map(describe),
        };
      }),
    );
  } else if (files.length === 0)
    warn(options.unreviewed ? 'Nothing is left to review.' : 'No change of this session remains.');
  else if (options.stat) {
    printTable(
      files.map((file) => [
        file.status,
        file.move ? `${file.move.before} → ${file.key}` : file.key,
        describeSize(file),
      ]),
    );
  } else {
    for (const file of files) {
      for (const line of (await unifiedDiff(account, file, label)).split(/(?<=\n)/)) {
        writeExact(line, DIFF_STYLES.find(([start]) => start.test(line))?.[1]);
      }
      await drained();
    }
  }
  const unrecorded = new Set(account.outward.flatMap((call) => call.unrecorded));
  if (unrecorded.size > 0)
    warn(`These changed while a command ran, and no copy was kept: ${[...unrecorded].join(', ')}`);
}

async function keep(id: string, paths: string[], options: ScopeOptions & { reset?: boolean }): Promise<void> {
  requirePerson(process.env, 'mark changes as reviewed');
  const ids = (await loadNamed(id, paths, options)).files.flatMap(differencesOf).map((difference) => difference.id);
  await setKept(currentWorkspace(), id, ids, !options.reset);
  print(
    `Marked ${ids.length} ${ids.length === 1 ? 'hunk' : 'hunks'} as ${options.reset ? 'not reviewed' : 'reviewed'}.`,
  );
}

async function rewind(id: string, options: UndoOptions & { to: number }): Promise<void> {
  const workspace = currentWorkspace();
  existingSession(workspace, id);
  if (options.to < 1) throw new LogosError('Usage', 'Entries are numbered from 1.');
  process.exitCode = await withBus((bus) => previewAndUndo(bus, id, rewindScope(options.to), options));
  if (process.exitCode !== Exit.done) return;
  const fork = await forkSession(workspace, id, options.to);
  print(`Rewound to entry ${options.to}. To go on from there: logos run --session ${fork} "PROMPT"`);
}

function printPreview({ files, overlaps, stores, leftByCommands, irreversible }: UndoPreview, id: string): void {
  const row = (action: string, subject: string, style?: Style): void => print(`${action.padEnd(8)} ${subject}`, style);
  for (const file of files) {
    if (file.isChanged) row(...describeRevert(file));
    if (file.nameTaken)
      row(
        'blocked',
        `${file.change.key} cannot go back to ${file.nameTaken}, since another file is in the way`,
        'yellow',
      );
  }
  for (const { changes, overlaps } of stores) {
    for (const { key, before, after } of changes) {
      const action = after === null ? 'remove' : before === null ? 'recreate' : 'restore';
      row(action, `${key}${overlaps.includes(key) ? '  (overlaps a later change)' : ''}`);
    }
  }
  for (const overlap of overlaps) {
    row('overlap', `${overlap.title}. Overwriting hunk ${overlap.id} would do this:`, 'yellow');
    for (const line of overlap.preview) print(`           ${line}`, line.startsWith('+') ? 'green' : 'red');
  }
  for (const key of leftByCommands)
    row('leave', `${key}, as far as it changed while a command ran (--commands restores it)`, 'yellow');
  for (const { session, seq, title, unrecorded } of irreversible) {
    print(`cannot undo [${session === id ? '' : `${session} `}${seq}] ${title}`, 'yellow');
    if (unrecorded.length > 0) print(`           No copy was kept of ${unrecorded.join(', ')}.`, 'yellow');
  }
}

async function previewAndUndo(bus: Bus, id: string, scope: UndoScope, options: UndoOptions): Promise<Exit> {
  const { overlap = 'stop', overwrite = [], yes } = options;
  const preview = await previewUndo(bus, id, scope);
  const { files, overlaps, stores, unsaved, redo, leftByCommands } = preview;
  const [verb, done] = redo ? ['Redo', 'redone'] : ['Undo', 'undone'];
  const refuse = (advice: string): Exit => {
    warn(`Nothing was ${done}. ${advice}`);
    return Exit.needsPerson;
  };
  requirePaths(preview.account, scope.keys);
  requireHunks(id, preview.account, [...(scope.hunks ?? []), ...overwrite]);
  printPreview(preview, id);
  if (files.length + overlaps.length + stores.flatMap(({ changes }) => changes).length === 0) {
    print(`There is nothing to ${verb.toLowerCase()}${leftByCommands.length > 0 ? ' without --commands' : ''}.`);
    return Exit.done;
  }
  const open =
    overlaps.filter((one) => !overwrite.includes(one.id)).length + stores.flatMap((store) => store.overlaps).length;
  const blocked = files.filter(({ nameTaken }) => nameTaken).length;
  if (open === 0 && blocked > 0 && overlap === 'stop')
    return refuse('Move what is in the way, or pass "--overlap skip" to leave those files where they are.');
  if (open > 0 && overlap === 'stop') {
    return refuse(
      'Pass "--overlap skip" to keep the later changes, "--overlap overwrite" to lose them, or "--overwrite HUNK" for one hunk.',
    );
  }
  if (unsaved.length > 0) return refuse(`Save or revert your changes to ${unsaved.join(', ')} in the editor first.`);
  requirePerson(bus.env, 'undo a session');
  if (!yes && !(isInteractive() && (await confirm(`${verb}?`)))) return refuse('Pass --yes to go ahead.');

  const results = await undo(bus, id, scope, overlap, overwrite);
  const exceptions = [
    blocked + (overlap === 'skip' ? open : 0) > 0 && 'where later changes overlap',
    leftByCommands.length > 0 && 'for what changed while a command ran',
    preview.irreversible.some(({ unrecorded }) => unrecorded.length > 0) && 'for the files of which no copy was kept',
  ].filter(Boolean);
  const outcome = `${redo ? 'Redone' : 'Undone'}${exceptions.length > 0 ? `, except ${exceptions.join(' and ')}` : ''}.`;
  if (results.length === 0) print('Nothing was changed: later changes overlap all of it.');
  for (const { seq } of results) print(`${outcome} To ${redo ? 'undo' : 'redo'}: logos undo ${id} --only ${seq}`);
  return Exit.done;
}
