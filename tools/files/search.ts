/** The search tool. It searches the text that read_file would show, and each line that it shows joins the read set. */
import { readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../router/base/stored';
import type { Peer } from '../../router/peer/peer';
import { type Tool, tool } from '../../router/peer/tool';
import { needs } from '../lib/calls/context';
import { unsavedBuffers, unsavedPaths } from '../lib/contracts/editor';
import { looksSecret } from '../lib/secrets/names';
import { viewOf } from '../lib/sessions/deliveries';
import { cutLine } from '../lib/text/lines';
import { isNotebook } from '../lib/text/notebook';
import type { ToolOutput } from '../lib/transcript/output';
import type { Delivery } from '../lib/transcript/read-set';
import { encodeName, isUnicode, shownName } from '../lib/workspace/file-names';
import { attempt, isInside, keyOf, realPath } from '../lib/workspace/paths';
import { filesUnder } from '../lib/workspace/ripgrep';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { MAX_FILE_BYTES } from './disk';
import { NAME_THE_ENCODING, UNKNOWN } from './encoding';
import { formatOf } from './format';
import { type Collect, type FoundLine, MAX_LINE, searchDisk, searchTexts } from './matches';
import { quotedNamesNote } from './names';
import { filesIn, ignoredNote, type Scope, scopeOf, withIgnored } from './scope';
import { budgetOf, type Services } from './services';
import { bufferText, decode } from './text';
import type { TextView } from './views';

const MAX_CHARACTERS = 24_000;
const MAX_NAMES_CHARACTERS = 100;
/** Of notebooks and of files in legacy encodings, which are decoded in memory. */
const MAX_DECODED_BYTES = 64 * 1024 * 1024;

const Input = z.object({
  pattern: z.string().min(1),
  path: z.string().optional(),
  glob: z.string().optional(),
  literal: z.boolean().optional(),
  ignore_case: z.boolean().optional(),
  multiline: z.boolean().optional(),
  context: z.int().min(0).max(20).optional().describe('Lines'),
  output: z.enum(['lines', 'files', 'count']).optional(),
});
type Input = z.infer<typeof Input>;

export function search({ workspace, joined }: Services): Tool {
  return tool({
    name: 'search',
    aliases: ['grep', 'rg', 'grep_search', 'grep_files', 'search_file_content'],
    category: 'search',
    subject: 'pattern',
    paths: ['path'],
    description: 'Search file contents with a ripgrep regex. Ignored files and secrets are skipped unless named.',
    effect: 'read',
    context: needs('budget'),
    input: Input,
    async run(input, call): Promise<ToolOutput> {
      const [scope, peer] = [await scopeOf(workspace, input, call.signal), await joined];
      const room = Math.min(MAX_CHARACTERS, budgetOf(call));
      let found = await new Search(workspace, peer, scope, input, room).run();
      // "No matches" must not be the whole answer if what was named has not been searched.
      if (found.isEmpty && scope.isNamed) {
        const covered = await filesIn(scope);
        if (covered.length === 0) found = await new Search(workspace, peer, withIgnored(scope), input, room).run();
        await found.noteSkipped(covered);
      }
      return { text: found.text(), delivered: call.session && found.deliveries(call.session.blobs) };
    },
  });
}

/** Logos's home holds its tokens and every transcript. Only a workspace that lies within it is searched there. */
function stateTest(workspace: Workspace): (key: string) => boolean {
  const home = realPath(workspace.home);
  const inner = rootsOf(workspace).filter((root) => root !== home && isInside(home, root));
  return (key) => {
    const path = resolve(workspace.root, key);
    return isInside(home, path) && !inner.some((root) => isInside(root, path));
  };
}

const named = (keys: string[]): string => {
  const names = keys.map(shownName).join(', ');
  return names.length > MAX_NAMES_CHARACTERS
    ? `${names.slice(0, MAX_NAMES_CHARACTERS)}… (${keys.length} files)`
    : names;
};

class Search {
  private readonly lines = new Map<string, FoundLine[]>();
  private readonly counts = new Map<string, number>();
  /** Files whose bytes are not the text that the model is shown, and are searched once they are decoded. */
  private readonly indirect = new Set<string>();
  private readonly searchable = new Map<string, boolean>();
  private readonly notes: (string | false | undefined)[] = [];
  private readonly isState: (key: string) => boolean;
  private inBinary = false;
  private used = 0;

  constructor(
    private readonly workspace: Workspace,
    private readonly peer: Peer,
    private readonly scope: Scope,
    private readonly input: Input,
    private readonly room: number,
  ) {
    this.isState = stateTest(workspace);
  }

  get isEmpty(): boolean {
    return this.lines.size + this.counts.size === 0 && !this.inBinary;
  }

  async run(): Promise<this> {
    const { scope, input, indirect } = this;
    const { root } = scope;
    const unsaved = [...unsavedPaths(this.peer)]
      .filter((path) => scope.paths.some((start) => isInside(resolve(root, start), path)))
      .map((path) => keyOf(root, path));
    const setAside = (key: string): void => {
      if (!this.isSearchable(key)) return;
      indirect.add(key);
      for (const line of this.lines.get(key) ?? []) this.used -= printed(key, line).length + 1;
      this.lines.delete(key);
      this.counts.delete(key);
    };
    unsaved.forEach(setAside);

    const fromDisk: Collect = (key, found) => {
      if (isNotebook(key)) setAside(key);
      return indirect.has(key) || !this.isSearchable(key) || this.collect(key, found);
    };
    const [disk, others] = await Promise.all([searchDisk(scope, input, fromDisk, setAside), this.findIndirect()]);
    others.forEach(setAside);
    const texts = await this.decoded();
    const rest = texts.size === 0 || (await searchTexts(scope, input, texts, (key, found) => this.collect(key, found)));

    this.inBinary = disk.inBinary && scope.paths.every((key) => !this.isState(key) && !this.isSecret(key));
    this.notes.push(
      this.inBinary && '[The file is binary, so its matches are not shown.]',
      !(disk.complete && rest) && '[There are more matches. Narrow the pattern, or give a "path" or a "glob".]',
      disk.denied && '[Some files or folders could not be read, and were not searched.]',
    );
    return this;
  }

  /** What it says does not depend on the pattern, which could otherwise be used to guess a secret. */
  async noteSkipped(covered: string[]): Promise<void> {
    const all = covered.length > 0 ? covered : await filesIn(withIgnored(this.scope));
    const secrets = all.filter((key) => !this.isState(key) && this.isSecret(key));
    this.notes.push(
      all.length === 0 && '[No file fits that path and glob.]',
      all.some(this.isState) && "[Not searched: Logos's own state.]",
      secrets.length > 0 &&
        `[Not searched, since they look like secrets: ${named(secrets)}. Give one as "path" to search it.]`,
      covered.length > 0 && (await ignoredNote(this.scope, covered)),
    );
  }

  text(): string {
    const keys = [...this.lines.keys(), ...this.counts.keys()].sort();
    const rows = keys.flatMap((key) => {
      const count = this.input.output === 'count' ? `:${this.counts.get(key)}` : '';
      return this.lines.get(key)?.map((line) => printed(key, line)) ?? shownName(key) + count;
    });
    let used = 0;
    const shown = rows.filter((row) => {
      used += row.length + 1;
      return used <= this.room;
    });
    const matches = [...this.counts.values()].reduce((sum, count) => sum + count, 0);
    const totals =
      this.input.output === 'count' ? `Matches: ${matches}. Files: ${keys.length}.` : `Files: ${keys.length}.`;
    const isCut = shown.length < rows.length;
    const summary =
      (isCut || (this.input.output === 'count' && keys.length > 1)) &&
      `[${totals}${isCut ? ` Only the first ${shown.length} are listed.` : ''}]`;
    return [this.isEmpty && 'No matches.', ...shown, summary, ...this.notes, quotedNamesNote(keys)]
      .filter(Boolean)
      .join('\n');
  }

  deliveries(blobs: string): Delivery[] {
    return [...this.lines].flatMap(([key, lines]) => {
      const path = resolve(this.scope.root, key);
      const isComparable = isUnicode(key) && (statSync(path, { throwIfNoEntry: false })?.size ?? 0) <= MAX_FILE_BYTES;
      return isComparable
        ? {
            path: key,
            views: lines.map((line) => seenIn(path, line)).map(({ text, line }) => viewOf(blobs, text, line)),
          }
        : [];
    });
  }

  /** A secret is searched only if `path` names it, which the person is asked about. */
  private isSecret(key: string): boolean {
    return looksSecret(key) && !(this.input.path && keyOf(this.scope.root, this.input.path) === key);
  }

  private isSearchable(key: string): boolean {
    const is = this.searchable.get(key) ?? (this.scope.includes(key) && !this.isState(key) && !this.isSecret(key));
    this.searchable.set(key, is);
    return is;
  }

  private collect(key: string, found: FoundLine | number): boolean {
    if (typeof found === 'number') {
      this.counts.set(key, found);
      return true;
    }
    const size = printed(key, found).length + 1;
    if (this.used + size > this.room) return false;
    this.used += size;
    const lines = this.lines.get(key) ?? [];
    lines.push(found);
    this.lines.set(key, lines);
    return true;
  }

  /** The files in which ripgrep could miss the pattern. Looking for them takes time, so it is done only where that can be. */
  private async findIndirect(): Promise<string[]> {
    const { workspace, peer, scope, input } = this;
    const isEscapedInJson = /["\\^$\t\n]/.test(input.pattern) || input.multiline;
    const dependsOnEncoding =
      /[^\0-\x7f]/.test(input.pattern) || scope.paths.some((key) => formatOf(workspace, peer, key).encoding());
    const ignoring = scope.options.filter((option) => option === '--no-ignore');
    const lists = await Promise.all([
      isEscapedInJson ? filesUnder(scope, [...ignoring, '--type-add=notebook:*.ipynb', '--type=notebook']) : [],
      // A dot matches only what is valid UTF-8.
      dependsOnEncoding
        ? filesUnder(scope, scope.options, ['--files-with-matches', '--invert-match', '--regexp=^.*$'])
        : [],
    ]);
    return [...lists[0].filter(isNotebook), ...lists[1]];
  }

  private async decoded(): Promise<Map<string, string>> {
    const { workspace, peer, scope } = this;
    const pathOf = (key: string): string => resolve(scope.root, key);
    const buffers = await unsavedBuffers(peer, Array.from(this.indirect, pathOf));
    const texts = new Map<string, string>();
    const [unknown, skipped]: [string[], string[]] = [[], []];
    let left = MAX_DECODED_BYTES;
    for (const key of [...this.indirect].sort()) {
      const [format, buffer, path] = [
        formatOf(workspace, peer, key),
        buffers.get(pathOf(key)),
        encodeName(pathOf(key)),
      ];
      if (buffer !== undefined) {
        texts.set(key, bufferText(buffer, format));
        continue;
      }
      const fits = (attempt(() => statSync(path))?.size ?? 0) <= Math.min(left, MAX_FILE_BYTES);
      const bytes = fits ? await readFile(path).catch(() => undefined) : undefined;
      const file = bytes && decode(bytes, format);
      left -= bytes?.length ?? 0;
      if (!bytes) skipped.push(key);
      if (file) texts.set(key, file.text);
      if (file?.encoding === UNKNOWN) unknown.push(key);
    }
    this.notes.push(
      unknown.length > 0 &&
        `[Searched as Latin-1, since their encoding is not known: ${named(unknown)}. ${NAME_THE_ENCODING}]`,
      skipped.length > 0 && `[Not searched, since they are too large to decode or cannot be read: ${named(skipped)}]`,
    );
    return texts;
  }
}

function printed(key: string, { number, text, matches }: FoundLine): string {
  const mark = matches ? ':' : '-';
  return `${shownName(key)}${mark}${number}${mark}${cutLine(text, MAX_LINE)}${text.length > MAX_LINE ? '…' : ''}`;
}

/** Ripgrep takes a file whose lines end in CR alone for one line, while a read set holds it as `read_file` shows it. */
function seenIn(path: string, { number, text: whole }: FoundLine): TextView {
  const text = whole.length > MAX_LINE ? cutLine(whole, MAX_LINE) : `${whole}\n`;
  const onlyCr = number === 1 && text.includes('\r') && ifPresent(() => !readFileSync(path).includes('\n'));
  return { line: number, text: onlyCr ? text.replace(/\r\n?/g, '\n') : text };
}
