/** The tools that change files. Each only proposes what becomes of its targets. */
import { lstatSync } from 'node:fs';
import { parse, resolve, sep } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Tool } from '../../router/peer/tool';
import { looksSecret } from '../lib/secrets/names';
import { diffBody, diffHead } from '../lib/text/lines';
import { writeTool } from './commit';
import { type DiskFile, statsOf } from './disk';
import { replacementsFor } from './match';
import { requireValidName } from './names';
import type { Proposal, Target } from './plan';
import type { Services } from './services';
import { applyReplacements, decode, replaceContent, shownText } from './text';
import { viewsAfterEdit } from './views';

const MAX_DIFF_CHARACTERS = 200_000;

/** Node gets past what Windows forbids, and would make a hidden stream, or a file that Explorer cannot delete. */
const WINDOWS_FORBIDS = /[<>:"|?*]|[^.][. ]+$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

const isLegal = (path: string): boolean =>
  process.platform !== 'win32' ||
  !path
    .slice(parse(path).root.length)
    .split(/[\\/]/)
    .some((name) => WINDOWS_FORBIDS.test(name));

const Path = z
  .string()
  .min(1)
  .refine((path) => !path.endsWith('/') && !path.endsWith(sep), 'must name a file, not a folder');
const NewPath = Path.refine(
  isLegal,
  'Windows allows no name with <>:"|?*, a final dot or space, or that of a device such as NUL',
);

export function writeTools(services: Services): Tool[] {
  const exact = (path: string): string => requireValidName(services.workspace.root, path);
  /** A key names what a link leads to, and that is not what moving or deleting the link means. */
  const notALink = (path: string): string => {
    if (!statsOf(resolve(services.workspace.root, path), lstatSync)?.isSymbolicLink()) return exact(path);
    throw new LogosError('NotAFile', `${path} is a symbolic link. Use a command to move or delete it.`);
  };
  return [
    writeTool(services, {
      name: 'write_file',
      category: 'create',
      paths: ['path'],
      description:
        'Create a file, with its folders, or replace one that you have read in full. To change a part, use edit_file.',
      input: z.object({ path: NewPath, content: z.string() }),
      targets: ({ path }) => [exact(path)],
      propose: ({ path, content }, target) => write(target(path), content),
    }),
    writeTool(services, {
      name: 'edit_file',
      category: 'edit',
      paths: ['path'],
      description:
        'Replace old_text, which must match exactly and only once, with new_text. Line endings and encoding are kept.',
      input: z.object({
        path: Path,
        old_text: z.string().min(1, 'must not be empty; write_file creates a file'),
        new_text: z.string(),
        replace_all: z.boolean().optional().describe('Replace every match.'),
      }),
      targets: ({ path }) => [exact(path)],
      propose(edit, targetAt) {
        const target = targetAt(edit.path);
        const { key } = target;
        const old = decode(existing(target).bytes);
        if (!old) throw new LogosError('Binary', `${key} holds NUL bytes, so it is not text, and cannot be edited.`);
        const replacements = replacementsFor(key, old.text, edit);
        const bytes = applyReplacements(key, old, replacements);
        const text = shownText(bytes);
        const places = replacements.length > 1 ? ` in ${replacements.length} places` : '';
        return {
          outcomes: [{ target, bytes, views: (views) => viewsAfterEdit(views, old.text, text, replacements) }],
          text:
            text === old.text ? `${key} is unchanged: new_text is the same as old_text.` : `Edited ${key}${places}.`,
          diff: diffOf(key, old.text, text),
        };
      },
    }),
    writeTool(services, {
      name: 'move_file',
      category: 'move',
      paths: ['from', 'to'],
      description: 'Move or rename one file, to a path where there is none.',
      input: z.object({ from: Path, to: NewPath.describe('The new path, with the name of the file.') }),
      targets: ({ from, to }) => [notALink(from), exact(to)],
      propose: ({ from, to }, target) => move(target(from), target(to)),
    }),
    writeTool(services, {
      name: 'delete_file',
      category: 'delete',
      paths: ['path'],
      description: 'Delete one file. Unlike a command, this can be undone.',
      input: z.object({ path: Path }),
      targets: ({ path }) => [notALink(path)],
      propose({ path }, targetAt) {
        const target = targetAt(path);
        return {
          outcomes: [{ target, bytes: undefined, views: () => [] }],
          text: `Deleted ${target.key}.`,
          diff: diffOf(target.key, shownText(existing(target).bytes), undefined),
        };
      },
    }),
  ];
}

function existing({ key, file }: Target): DiskFile {
  if (file) return file;
  throw new LogosError('NotFound', `There is no file ${key}.`);
}

function write(target: Target, content: string): Proposal {
  const { key, file } = target;
  const old = file && decode(file.bytes);
  const bytes = old ? replaceContent(key, old, content) : Buffer.from(content);
  const text = shownText(bytes);
  return {
    outcomes: [{ target, bytes, overwrites: true, views: () => [{ text }] }],
    text: file?.bytes.equals(bytes) ? `${key} has that content already.` : `${file ? 'Replaced' : 'Created'} ${key}.`,
    diff: diffOf(key, file && shownText(file.bytes), text),
  };
}

/** The new name comes first, so that a crash between the two leaves both, and never neither. */
function move(source: Target, target: Target): Proposal {
  const { bytes } = existing(source);
  if (source.key === target.key) {
    throw new LogosError(
      'Exists',
      `Both paths name ${source.key}. To change only its case, move it by way of another name.`,
    );
  }
  if (target.file)
    throw new LogosError('Exists', `${target.key} exists already. Delete it first, or choose another name.`);
  return {
    outcomes: [
      { target, source, bytes, views: (views) => views },
      { target: source, bytes: undefined, views: () => [] },
    ],
    text: `Moved ${source.key} to ${target.key}.`,
    diff: diffHead(source.key, target.key),
  };
}

/** For the person. It is kept in the transcript, so it shows nothing of a secret. */
function diffOf(key: string, before: string | undefined, after: string | undefined): string {
  const head = diffHead(before === undefined ? undefined : key, after === undefined ? undefined : key);
  const body = looksSecret(key) && before !== undefined ? '' : diffBody(before ?? '', after ?? '');
  return (
    head + (body.length > MAX_DIFF_CHARACTERS ? body.slice(0, body.lastIndexOf('\n', MAX_DIFF_CHARACTERS) + 1) : body)
  );
}
