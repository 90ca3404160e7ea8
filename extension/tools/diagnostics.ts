/** The `diagnostics` tool, and the two services by which an edit reports the errors that it caused. */
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import * as z from 'zod';
import { implement, type Tool, tool } from '../../router/peer/tool';
import { newProblems, watchProblems } from '../../tools/lib/contracts/editor';
import { type Checker, listedProblems } from './checker';
import { isInWorkspace, isSource, openCurrent, openNamed, uriOf } from './documents';
import { listProblems, newErrors, type Problem } from './problem';
import { isTypeScript } from './typescript';

const TOOL_TIMEOUT_MS = 60_000;
const EDIT_TIMEOUT_MS = 4000;
/** How many of the person's tabs are checked along with an edited file. */
const NEIGHBOURS = 8;
const KEPT_MARKS = 64;
const UNCHECKED =
  'This edit was not checked for errors, because TypeScript is still busy with the project. Call diagnostics later.';

/** Undefined problems mean that no language service has judged the file. */
interface CheckedFile {
  uri: vscode.Uri;
  problems: Problem[] | undefined;
}

export function diagnosticsTool(checker: Checker): Tool {
  return tool({
    name: 'diagnostics',
    category: 'check',
    title: 'Check for problems',
    paths: ['path'],
    description:
      "Lists the errors and warnings that the editor's language services find in a file. Without a path, lists those " +
      'that the editor shows now, which mostly covers the files that the person has open.',
    effect: 'read',
    input: z.object({ path: z.string().optional() }),
    async run({ path }, { signal }) {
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

export function problemServices(checker: Checker): Tool[] {
  const marks = new Map<string, { edited: number; before: CheckedFile[]; skipped: boolean }>();

  const checkAll = (uris: vscode.Uri[]): Promise<CheckedFile[]> => {
    const deadline = AbortSignal.timeout(EDIT_TIMEOUT_MS);
    // Every file is brought up to date before any is checked, since one may import another.
    const opened = uris.map((uri) => (isSource(uri) ? openCurrent(uri).catch(() => undefined) : null));
    return Promise.all(
      uris.map(async (uri, index) => {
        const document = (await Promise.all(opened))[index];
        return { uri, problems: document === null ? [] : document && (await checker.problemsOf(document, deadline)) };
      }),
    );
  };

  return [
    implement(watchProblems, async ({ paths }) => {
      const wanted = paths.map(uriOf).filter((uri) => checker.covers(uri) && isInWorkspace(uri));
      const edited = wanted.filter((uri) => !checker.isBusy(uri));
      const before = await checkAll([...edited, ...neighboursOf(edited)]);
      const mark = randomUUID();
      marks.set(mark, { edited: edited.length, before, skipped: edited.length < wanted.length });
      // An edit that is refused never comes back for its mark.
      for (const old of [...marks.keys()].slice(0, -KEPT_MARKS)) marks.delete(old);
      return { mark };
    }),
    implement(newProblems, async ({ mark }) => {
      const { edited, before, skipped } = marks.get(mark) ?? { edited: 0, before: [], skipped: false };
      marks.delete(mark);
      if (before.some(({ uri }) => checker.isBusy(uri))) return { text: UNCHECKED };
      const after = await checkAll(before.map(({ uri }) => uri));
      const caused: Problem[] = [];
      const undated: Problem[] = [];
      for (const [index, { problems = [] }] of after.entries()) {
        const earlier = before[index]?.problems;
        if (earlier) caused.push(...newErrors(earlier, problems));
        else if (index < edited) undated.push(...newErrors([], problems));
      }
      const sections = [
        caused.length > 0 && `The editor finds new errors after this edit:\n${listProblems(caused)}`,
        undated.length > 0 && `The editor finds errors, which may be older than this edit:\n${listProblems(undated)}`,
        (skipped || after.slice(0, edited).some(({ uri, problems }) => !problems && checker.isBusy(uri))) && UNCHECKED,
      ];
      return { text: sections.filter(Boolean).join('\n') };
    }),
  ];
}

/** Open files that an edit may break from afar, and that can be checked without waiting for anyone. */
function neighboursOf(edited: vscode.Uri[]): vscode.Uri[] {
  if (!edited.some(isTypeScript)) return [];
  const taken = new Set(edited.map(String));
  return vscode.workspace.textDocuments
    .filter(({ uri, isDirty }) => !isDirty && isTypeScript(uri) && !taken.has(uri.toString()) && isInWorkspace(uri))
    .map(({ uri }) => uri)
    .slice(-NEIGHBOURS);
}
