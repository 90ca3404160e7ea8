/** The list_files tool. */

import * as z from 'zod';
import { type Tool, tool } from '../../router/peer/tool';
import { needs } from '../lib/calls/context';
import { shownName } from '../lib/workspace/file-names';
import type { Workspace } from '../lib/workspace/workspace';
import { quotedNamesNote } from './names';
import { filesIn, scopeOf, withIgnored } from './scope';
import { budgetOf } from './services';

const MAX_CHARACTERS = 16_000;

export function listFiles(workspace: Workspace): Tool {
  return tool({
    name: 'list_files',
    aliases: ['ls', 'glob', 'list', 'list_dir', 'list_directory', 'file_search'],
    category: 'list',
    paths: ['path'],
    description: 'List files. Ignored ones are skipped unless named.',
    effect: 'read',
    context: needs('budget'),
    input: z.object({
      path: z.string().optional(),
      glob: z.string().optional().describe('Such as src/**/*.ts'),
      recursive: z.boolean().optional(),
    }),
    async run(input, call) {
      const scope = await scopeOf(workspace, input, call.signal);
      const keys = await filesIn(scope);
      const sorted = (keys.length === 0 && scope.isNamed ? await filesIn(withIgnored(scope)) : keys).sort();
      if (sorted.length === 0) return { text: 'No files.' };
      const note = quotedNamesNote(sorted);
      const room = Math.min(MAX_CHARACTERS, budgetOf(call)) - (note || '').length;
      return { text: [outline(sorted, scope.paths, room, input.recursive), note].filter(Boolean).join('\n') };
    },
  });
}

/** The list, folded to the greatest depth that fits. */
function outline(keys: string[], starts: string[], room: number, recursive = true): string {
  const depthOf = (key: string): number => (key === '.' ? 0 : key.split('/').length);
  const fold = (depth: number): string => {
    const counts = new Map<string, number>();
    for (const key of keys) {
      const kept = depth + depthOf(starts.find((start) => key.startsWith(`${start}/`)) ?? '.');
      const parts = key.split('/', kept + 1);
      const name = parts.length > kept ? `${parts.slice(0, kept).join('/')}/` : key;
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    const files = (count: number): string => (count === 1 ? '1 file' : `${count} files`);
    return Array.from(counts, ([name, count]) =>
      name.endsWith('/') ? `${shownName(name)} (${files(count)})` : shownName(name),
    ).join('\n');
  };

  const whole = recursive ? keys.map(shownName).join('\n') : fold(1);
  if (whole.length <= room) return whole;
  let text = fold(1);
  for (let depth = 2, deeper = fold(depth); recursive && deeper.length <= room; deeper = fold(++depth)) text = deeper;
  const shown = text.length > room ? text.slice(0, text.lastIndexOf('\n', room)) : text;
  return `${shown}\n[${keys.length} files in all, too many to list. Give a "path" or a "glob" to see more.]`;
}
