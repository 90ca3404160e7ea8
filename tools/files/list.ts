/** The list_files tool. */
import * as z from 'zod';
import { type Tool, tool } from '../../router/peer/tool';
import { shownName } from '../lib/workspace/file-names';
import type { Workspace } from '../lib/workspace/workspace';
import { budgetOf } from './budget';
import { quotedNamesNote } from './names';
import { keyFrom, ripgrep, scopeOf } from './ripgrep';

const MAX_CHARACTERS = 16_000;

export function listFiles(workspace: Workspace): Tool {
  return tool({
    name: 'list_files',
    description:
      'List files, leaving out what .gitignore names. In a long list, the deeper folders are shown with a count of their files.',
    effect: 'read',
    context: ['budget'],
    input: z.object({
      path: z.string().optional().describe('A folder. By default, the whole workspace.'),
      glob: z.string().optional().describe('Such as "*.ts" or "src/**/*.test.ts".'),
    }),
    async run({ path, glob }, call) {
      const scope = await scopeOf(workspace, path, glob);
      const keys = new Set<string>();
      const take = (record: Buffer): boolean => {
        const key = keyFrom(record);
        if (scope.includes(key)) keys.add(key);
        return true;
      };
      await ripgrep({ root: workspace.root, scope, options: ['--files'], separator: '\0', signal: call.signal, take });
      if (keys.size === 0) return { text: 'No files.' };
      const sorted = [...keys].sort();
      const note = quotedNamesNote(sorted);
      const room = Math.min(MAX_CHARACTERS, budgetOf(call)) - (note || '').length;
      return { text: [outline(sorted, scope.places, room), note].filter(Boolean).join('\n') };
    },
  });
}

/** The list, folded to the greatest depth that fits. */
function outline(keys: string[], places: string[], room: number): string {
  const depthOf = (key: string): number => (key === '.' ? 0 : key.split('/').length);
  const fold = (depth: number): string => {
    const counts = new Map<string, number>();
    for (const key of keys) {
      const kept = depth + depthOf(places.find((place) => key.startsWith(`${place}/`)) ?? '.');
      const parts = key.split('/', kept + 1);
      const name = parts.length > kept ? `${parts.slice(0, kept).join('/')}/` : key;
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    const files = (count: number): string => (count === 1 ? '1 file' : `${count} files`);
    return Array.from(counts, ([name, count]) =>
      name.endsWith('/') ? `${shownName(name)} (${files(count)})` : shownName(name),
    ).join('\n');
  };

  const whole = keys.map(shownName).join('\n');
  if (whole.length <= room) return whole;
  let text = fold(1);
  for (let depth = 2, deeper = fold(depth); deeper.length <= room; deeper = fold(++depth)) text = deeper;
  const shown = text.length > room ? text.slice(0, text.lastIndexOf('\n', room)) : text;
  return `${shown}\n[${keys.length} files in all, too many to list. Give a "path" or a "glob" to see more.]`;
}
