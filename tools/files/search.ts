/** The search tool. Each line that it shows joins the read set. */

import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import * as z from 'zod';
import { ifPresent } from '../../router/base/stored';
import { type Tool, tool } from '../../router/peer/tool';
import { needs } from '../lib/calls/context';
import { unsavedPaths } from '../lib/contracts/editor';
import { looksSecret } from '../lib/secrets/names';
import type { ToolOutput } from '../lib/transcript/output';
import { isUnicode, shownName } from '../lib/workspace/file-names';
import { isInside, keyOf } from '../lib/workspace/paths';
import { keyFrom, ripgrep } from '../lib/workspace/ripgrep';
import { MAX_FILE_BYTES } from './disk';
import { quotedNamesNote } from './names';
import { scopeOf } from './scope';
import type { Services } from './services';
import { budgetOf } from './services';
import type { TextView } from './views';

const MAX_CHARACTERS = 24_000;
const MAX_LINE = 300;
const MAX_NAMES_CHARACTERS = 150;

/** Ripgrep cuts a long line well past the point where it is cut here, so its remark on that never shows. */
const PRINTING = [
  '--line-number',
  '--with-filename',
  '--crlf',
  '--no-context-separator',
  `--max-columns=${4 * MAX_LINE}`,
  '--max-columns-preview',
];

/** How the line ends that ripgrep prints, with no NUL after the path, in place of a binary file's matches. */
const BINARY_REMARK = /: (binary file matches|WARNING: stopped searching binary file after match) \(found .*\)\r?$/;

const Input = z.object({
  pattern: z.string().min(1).describe('A regular expression, in the syntax of ripgrep. It matches within one line.'),
  path: z.string().optional().describe('A file or folder. By default, the whole workspace.'),
  glob: z.string().optional().describe('Only files like this, such as "*.ts".'),
  literal: z.boolean().optional().describe('Take the pattern as plain text.'),
  ignore_case: z.boolean().optional(),
  context: z.int().min(0).max(20).optional().describe('Lines to show around each match.'),
});
type Input = z.infer<typeof Input>;

interface Hit {
  line: number;
  /** Without its ending if it was cut. */
  text: string;
  printed: string;
}

export function search({ workspace, joined, store }: Services): Tool {
  const { root } = workspace;
  return tool({
    name: 'search',
    category: 'search',
    subject: 'pattern',
    paths: ['path'],
    description:
      'Search the contents of files, leaving out what .gitignore names and files that look like secrets. Each match is path:line:text.',
    effect: 'read',
    context: needs('budget'),
    input: Input,
    async run(input, call): Promise<ToolOutput> {
      const scope = await scopeOf(workspace, input.path, input.glob);
      const unsaved = [...unsavedPaths(await joined)]
        .filter((path) => scope.paths.some((place) => isInside(store.pathOf(place), path)))
        .map((path) => keyOf(root, path))
        .filter(scope.includes);
      const found = new Map<string, Hit[]>();
      const skipped = new Set<string>();
      let inBinary = false;
      let room = Math.min(MAX_CHARACTERS, budgetOf(call));
      /** The lines so far of a path with line breaks in it. */
      let begun: Buffer | undefined;

      const take = (line: Buffer): boolean => {
        const record = begun ? Buffer.concat([begun, Buffer.from('\n'), line]) : line;
        const split = record.indexOf(0);
        const [, remark] = (split === -1 && BINARY_REMARK.exec(line.toString())) || [];
        inBinary ||= remark === 'binary file matches';
        begun = split === -1 && !remark ? record : undefined;
        if (split === -1) return true;
        const key = keyFrom(record.subarray(0, split));
        if (skipped.has(key)) return true;
        // A secret is searched only if it is named, which the person is asked about.
        const isHidden = (): boolean => looksSecret(key) && !(input.path && scope.paths.includes(key));
        if (!found.has(key) && (!scope.includes(key) || unsaved.includes(key) || isHidden())) {
          skipped.add(key);
          return true;
        }
        const hit = hitFrom(key, record.subarray(split + 1));
        room -= hit.printed.length + 1;
        if (room >= 0) found.set(key, [...(found.get(key) ?? []), hit]);
        return room >= 0;
      };
      const { complete, denied } = await ripgrep({
        root,
        paths: scope.paths,
        options: [...scope.options, ...optionsFor(input)],
        separator: '\n',
        signal: call.signal,
        take,
      });

      const files = [...found].sort(([a], [b]) => (a < b ? -1 : 1));
      const notes = [
        inBinary && '[The file is binary, so its matches are not shown.]',
        !complete && '[There are more matches. Narrow the pattern, or give a "path" or a "glob".]',
        denied && '[Some files or folders could not be read, and were not searched.]',
        quotedNamesNote([...found.keys()]),
        unsaved.length > 0 &&
          `[Not searched, since they have unsaved changes, which read_file shows: ${unsaved.join(', ').slice(0, MAX_NAMES_CHARACTERS)}]`,
      ];
      const printed = files.flatMap(([, hits]) => hits.map((hit) => hit.printed));
      const isComparable = (key: string): boolean =>
        isUnicode(key) && (statSync(store.pathOf(key), { throwIfNoEntry: false })?.size ?? 0) <= MAX_FILE_BYTES;
      return {
        text: [...(printed.length > 0 || inBinary ? printed : ['No matches.']), ...notes].filter(Boolean).join('\n'),
        delivered:
          call.session &&
          files
            .filter(([key]) => isComparable(key))
            .map(([path, hits]) => ({ path, views: hits.map((hit) => viewOf(store.pathOf(path), hit)) })),
      };
    },
  });
}

/** Ripgrep takes a file whose lines end in CR alone for one line, while a read set holds it as `read_file` shows it. */
function viewOf(path: string, { line, text }: Hit): TextView {
  const onlyCr = line === 1 && text.includes('\r') && ifPresent(() => !readFileSync(path).includes('\n'));
  return { line, text: onlyCr ? text.replace(/\r\n?/g, '\n') : text };
}

function optionsFor({ pattern, literal, ignore_case, context = 0 }: Input): string[] {
  const flags = [literal && '--fixed-strings', ignore_case && '--ignore-case'].filter(
    (flag) => typeof flag === 'string',
  );
  return [...PRINTING, ...flags, `--context=${context}`, `--regexp=${pattern}`];
}

/** From "12:text" for a match, or "12-text" for a line around one. */
function hitFrom(key: string, record: Buffer): Hit {
  const rest = record.toString(isUtf8(record) ? 'utf8' : 'latin1').replace(/\r$/, '');
  const line = Number.parseInt(rest, 10);
  const mark = rest[String(line).length];
  const whole = rest.slice(String(line).length + 1);
  const text = whole.slice(0, MAX_LINE).replace(/[\ud800-\udbff]$/, '');
  const isCut = text.length < whole.length;
  return {
    line,
    text: isCut ? text : `${text}\n`,
    printed: `${shownName(key)}${mark}${line}${mark}${text}${isCut ? '…' : ''}`,
  };
}
