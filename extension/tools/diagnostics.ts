/** The `diagnostics` tool, and the two services by which an edit reports the errors that it caused. */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, parse } from 'node:path';
import * as vscode from 'vscode';
import * as z from 'zod';
import { implement, type Tool, tool } from '../../router/peer/tool';
import { newProblems, watchProblems } from '../../tools/lib/contracts/editor';
import { filesUnder } from '../../tools/lib/workspace/ripgrep';
import { type Checker, listedProblems } from './checker';
import { isInWorkspace, isSource, openCurrent, openNamed, uriOf } from './documents';
import { listProblems, newErrors, type Problem } from './problem';
import { isTypeScript } from './typescript';

const TOOL_TIMEOUT_MS = 60_000;
const EDIT_TIMEOUT_MS = 4000;
/** How many of the person's tabs are checked along with an edited file. */
const NEIGHBOURS = 8;
const KEPT_MARKS = 64;
const MAX_POSTPONED = 32;
const UNCHECKED =
  'This edit was not checked for errors, because TypeScript is still busy with the project. The next edit or diagnostics will tell.';

/** Undefined problems mean that no language service has checked the file. */
interface FileProblems {
  uri: vscode.Uri;
  problems: Problem[] | undefined;
}

export function diagnosticsTool(checker: Checker): Tool {
  return tool({
    name: 'diagnostics',
    category: 'check',
    title: 'Check for problems',
    paths: ['path'],
    description: "The editor's errors and warnings in a file, or else in the files that the person has open.",
    effect: 'read',
    input: z.object({ path: z.string().optional() }),
    async run({ path }, { signal }) {
      await checker.deleted.sync();
      if (!path) {
        const shown = vscode.languages
          .getDiagnostics()
          .filter(([uri, listed]) => listed.length > 0 && isInWorkspace(uri));
        const all = shown.flatMap(([uri, listed]) => listedProblems(uri, listed));
        return listProblems(all) || 'The editor shows no errors or warnings. It may not have checked closed files.';
      }
      const document = await openNamed(path);
      const problems = await checker.problemsOf(
        document,
        AbortSignal.any([signal, AbortSignal.timeout(TOOL_TIMEOUT_MS)]),
      );
      const unknown = `No language service has checked ${path}. Run the project's own build or linter.`;
      return (
        listProblems(problems ?? listedProblems(document.uri)) ||
        (problems ? `${path} has no errors or warnings.` : unknown)
      );
    },
  });
}

/** A file as it was before an edit. */
interface ProblemsBefore extends FileProblems {
  /** Its errors are reported even if it is not known which of them are new. */
  isTarget: boolean;
}

export function problemServices(checker: Checker): Tool[] {
  const marks = new Map<string, ProblemsBefore[]>();
  /** The files of edits that TypeScript was too busy to check, by URI. The next edit checks them too. */
  const postponed = new Map<string, ProblemsBefore>();

  const checkAll = async (uris: vscode.Uri[]): Promise<(Problem[] | undefined)[]> => {
    const deadline = AbortSignal.timeout(EDIT_TIMEOUT_MS);
    // Every file is brought up to date before any is checked, since one may import another.
    const documents = await Promise.all(
      uris.map((uri) => (isSource(uri) ? openCurrent(uri).catch(() => undefined) : null)),
    );
    await checker.deleted.sync();
    return Promise.all(
      documents.map((document) => (document === null ? [] : document && checker.problemsOf(document, deadline))),
    );
  };

  return [
    implement(watchProblems, async ({ paths }) => {
      const targets = paths.map(uriOf).filter((uri) => checker.covers(uri) && isInWorkspace(uri));
      const [busy, free] = [
        targets.filter((uri) => checker.isBusy(uri)),
        targets.filter((uri) => !checker.isBusy(uri)),
      ];
      const uris = [...free, ...neighboursOf(free)];
      const problems = await checkAll(uris);
      const mark = randomUUID();
      marks.set(
        mark,
        [...uris, ...busy].map((uri, index) => ({ uri, problems: problems[index], isTarget: targets.includes(uri) })),
      );
      // An edit that is refused never comes back for its mark.
      for (const old of [...marks.keys()].slice(0, -KEPT_MARKS)) marks.delete(old);
      return { mark };
    }),
    implement(newProblems, async ({ mark }) => {
      const own = marks.get(mark) ?? [];
      marks.delete(mark);
      const gone = own.filter(({ uri, isTarget }) => isTarget && isTypeScript(uri) && !existsSync(uri.fsPath));
      const importers = (await importersOf(gone.map(({ uri }) => uri))).map((uri) => ({
        uri,
        problems: undefined,
        isTarget: true,
      }));
      const earlier = [...postponed.values()];
      // Of two baselines for one file, the later in this list is the older or the better known.
      const files = [...new Map([...importers, ...own, ...earlier].map((file) => [String(file.uri), file])).values()];
      postponed.clear();

      const due = files.filter(({ uri }) => !checker.isBusy(uri));
      const after = new Map(
        (await checkAll(due.map(({ uri }) => uri))).map((problems, index) => [due[index], problems]),
      );
      const [caused, undated]: [Problem[], Problem[]] = [[], []];
      for (const file of files) {
        const problems = after.get(file);
        if (!problems && checker.isBusy(file.uri)) {
          if (postponed.size < MAX_POSTPONED && (file.isTarget || file.problems)) postponed.set(String(file.uri), file);
        } else if (file.problems) caused.push(...newErrors(file.problems, problems ?? []));
        else if (file.isTarget) undated.push(...newErrors([], problems ?? []));
      }
      const since = earlier.length > 0 ? 'this edit and those that were not checked' : 'this edit';
      const sections = [
        caused.length > 0 && `The editor finds new errors after ${since}:\n${listProblems(caused)}`,
        undated.length > 0 && `The editor finds errors, which may be older than this edit:\n${listProblems(undated)}`,
        own.some(({ uri, isTarget }) => isTarget && checker.isBusy(uri)) && UNCHECKED,
      ];
      return { text: sections.filter(Boolean).join('\n') };
    }),
  ];
}

/** Some of the files that seem to import one of these, which have been moved or deleted. They need not be open. */
async function importersOf(gone: vscode.Uri[]): Promise<vscode.Uri[]> {
  const [first] = gone;
  const root = first && vscode.workspace.getWorkspaceFolder(first)?.uri;
  if (!root) return [];
  const names = gone
    .map(({ fsPath }) => parse(fsPath))
    .map(({ dir, name }) => (name === 'index' ? basename(dir) : name));
  const patterns = names.flatMap((name) => ["'", '"', '.', '/index'].map((end) => `--regexp=/${name}${end}`));
  const search = { root: root.fsPath, paths: ['.'], signal: AbortSignal.timeout(EDIT_TIMEOUT_MS) };
  const keys = await filesUnder(
    search,
    ['--type=ts', '--type=js'],
    ['--files-with-matches', '--fixed-strings', ...patterns],
  ).catch(() => []);
  return keys
    .sort()
    .map((key) => vscode.Uri.joinPath(root, key))
    .filter(isTypeScript)
    .slice(0, NEIGHBOURS);
}

/** Open files that an edit may break from afar, and that can be checked without waiting for anyone. */
function neighboursOf(edited: vscode.Uri[]): vscode.Uri[] {
  if (!edited.some(isTypeScript)) return [];
  const taken = new Set(edited.map(String));
  return vscode.workspace.textDocuments
    .filter(
      ({ uri, isDirty }) =>
        !isDirty && isTypeScript(uri) && isSource(uri) && !taken.has(uri.toString()) && isInWorkspace(uri),
    )
    .map(({ uri }) => uri)
    .slice(-NEIGHBOURS);
}
