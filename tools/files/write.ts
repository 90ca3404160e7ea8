/** The tools that change files. Each only says, on a draft, what becomes of its targets. */
import { lstatSync } from 'node:fs';
import { parse, resolve, sep } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Tool } from '../../router/peer/tool';
import { type PatchOperation, parsePatch } from '../lib/text/patch';
import { writeTool } from './commit';
import { statsOf } from './disk';
import type { WriteDraft } from './draft';
import { matchHunks } from './hunks';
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
  const patchTargets = (operation: PatchOperation): string[] => {
    if (operation.type === 'add') return [exact(checked(NewPath, operation.path))];
    const path = checked(Path, operation.path);
    if (operation.type === 'delete') return [notALink(path)];
    return operation.to ? [notALink(path), exact(checked(NewPath, operation.to))] : [exact(path)];
  };
  return [
    writeTool(services, {
      name: 'write_file',
      aliases: ['write', 'write_to_file', 'create_file'],
      category: 'create',
      paths: ['path'],
      description: 'Create a file, with its folders, or replace one that you have read in full.',
      input: z.object({ path: NewPath, content: z.string() }),
      targets: ({ path }) => [exact(path)],
      propose: ({ path, content }, draft) => draft.write(path, content),
    }),
    writeTool(services, {
      name: 'edit_file',
      aliases: ['edit', 'replace', 'str_replace', 'search_replace', 'replace_string_in_file'],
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
      aliases: ['rename_file'],
      category: 'move',
      paths: ['from', 'to'],
      description: 'Move or rename one file. "to" includes its name.',
      input: z.object({ from: Path, to: NewPath }),
      targets: ({ from, to }) => [notALink(from), exact(to)],
      propose: ({ from, to }, draft) => draft.move(from, to),
    }),
    writeTool(services, {
      name: 'delete_file',
      aliases: ['remove_file'],
      category: 'delete',
      paths: ['path'],
      description: 'Delete one file.',
      input: z.object({ path: Path }),
      targets: ({ path }) => [notALink(path)],
      propose: ({ path }, draft) => draft.remove(path),
    }),
    writeTool(services, {
      name: 'apply_patch',
      aliases: ['patch'],
      category: 'edit',
      title: 'Patch',
      patch: 'input',
      models: ['gpt-5', 'codex'],
      replaces: ['write_file', 'edit_file', 'move_file', 'delete_file'],
      description: `Add, update, move and delete files, all or none. Give three lines of context around each change.
*** Begin Patch
*** Add File: new.py
+line
*** Update File: app.py
*** Move to: only/if/renamed.py
@@ def enclosing():
 context
-old
+new
*** Delete File: old.py
*** End Patch`,
      input: z.object({ input: z.string() }),
      targets: ({ input }) => parsePatch(input).flatMap(patchTargets),
      propose: ({ input }, draft) =>
        parsePatch(input)
          .flatMap((operation) => apply(operation, draft))
          .join('\n'),
    }),
  ];
}

function checked(schema: z.ZodString, path: string): string {
  const problem = schema.safeParse(path).error?.issues[0]?.message;
  if (problem) throw new LogosError('InvalidArguments', `Nothing was written: ${path}: ${problem}.`);
  return path;
}

function apply(operation: PatchOperation, draft: WriteDraft): string[] {
  const { path } = operation;
  if (operation.type === 'delete') return [draft.remove(path)];
  if (operation.type === 'add') return [draft.write(path, operation.lines.map((line) => `${line}\n`).join(''))];
  const { hunks, to = path } = operation;
  const edit = (): string =>
    draft.edit(path, (key, text, unmask) => {
      const real = (lines: string[]): string[] => lines.map(unmask);
      const unmasked = hunks.map((hunk) => ({ ...hunk, old: real(hunk.old), fresh: real(hunk.fresh) }));
      return matchHunks(key, text, unmasked);
    });
  return [...(hunks.length > 0 ? [edit()] : []), ...(to !== path || hunks.length === 0 ? [draft.move(path, to)] : [])];
}
