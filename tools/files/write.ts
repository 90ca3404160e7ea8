/** The tools that change files. Each only says, on a draft, what becomes of its targets. */
import { lstatSync } from 'node:fs';
import { parse, resolve, sep } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Tool } from '../../router/peer/tool';
import { writeTool } from './commit';
import { statsOf } from './disk';
import { matchEdit } from './match';
import { requireValidName } from './names';
import type { Services } from './services';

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
      description: 'Create a file, with its folders, or replace one that you have read in full.',
      input: z.object({ path: NewPath, content: z.string() }),
      targets: ({ path }) => [exact(path)],
      propose: ({ path, content }, draft) => draft.write(path, content),
    }),
    writeTool(services, {
      name: 'edit_file',
      category: 'edit',
      paths: ['path'],
      description: 'Replace old_text, which must occur once unless replace_all is set, with new_text.',
      input: z.object({
        path: NewPath,
        old_text: z.string(),
        new_text: z.string(),
        replace_all: z.boolean().optional(),
      }),
      targets: ({ path }) => [exact(path)],
      propose({ path, old_text, new_text, replace_all }, draft) {
        if (old_text === '' && !draft.exists(path)) return draft.write(path, new_text);
        return draft.edit(path, (key, text, unmask) =>
          matchEdit(key, text, { old_text: unmask(old_text), new_text: unmask(new_text), replace_all }),
        );
      },
    }),
    writeTool(services, {
      name: 'move_file',
      category: 'move',
      paths: ['from', 'to'],
      description: 'Move or rename one file. "to" includes its name.',
      input: z.object({ from: Path, to: NewPath }),
      targets: ({ from, to }) => [notALink(from), exact(to)],
      propose: ({ from, to }, draft) => draft.move(from, to),
    }),
    writeTool(services, {
      name: 'delete_file',
      category: 'delete',
      paths: ['path'],
      description: 'Delete one file.',
      input: z.object({ path: Path }),
      targets: ({ path }) => [notALink(path)],
      propose: ({ path }, draft) => draft.remove(path),
    }),
  ];
}
