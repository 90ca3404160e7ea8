/** What open editor windows offer to the other programs. With no window open, none of it is on the bus. */
import * as z from 'zod';
import { hasCode, LogosError } from '../../../router/base/errors';
import { within } from '../../../router/base/signal';
import type { Peer } from '../../../router/peer/peer';
import { type Service, service } from '../../../router/peer/tool';
import { supplies } from '../../../router/protocol/table';

const Paths = z.object({ paths: z.array(z.string()).describe('Absolute, real paths.') });
const Texts = z.record(z.string(), z.string());

/** Only one window holds the editor's tools, but each has buffers of its own, and a node that answers for them. */
export const BUFFERS_PREFIX = 'buffers:';

/** What such a node publishes: the absolute, real paths of its files with unsaved changes, and its `files.encoding`. */
const EditorState = z.object({ unsaved: z.array(z.string()), encoding: z.string().optional() });

export function unsavedText(node: string): Service<typeof Paths, typeof Texts> {
  return service({
    name: node,
    description: 'The text of those files that have unsaved changes in one editor window, by path.',
    input: Paths,
    output: Texts,
  });
}

export const watchProblems = service({
  name: 'editor.problems.before',
  description: 'Notes the errors in files that are about to be edited.',
  input: Paths,
  output: z.object({ mark: z.string() }),
});

export const newProblems = service({
  name: 'editor.problems.after',
  description: 'Waits briefly for the language services, and describes the errors that have appeared since the mark.',
  input: z.object({ mark: z.string() }),
  output: z.object({ text: z.string() }),
});

/** Longer than the editor itself waits for a language service. */
const TIMEOUT_MS = 8000;

function windows({ table }: Peer): ({ id: string } & z.infer<typeof EditorState>)[] {
  return table.nodes
    .filter(({ id }) => id.startsWith(BUFFERS_PREFIX))
    .map(({ id, state }) => ({ id, unsaved: [], ...EditorState.safeParse(state).data }));
}

export const windowEncoding = (peer: Peer): string | undefined => windows(peer)[0]?.encoding;

/** The files with unsaved changes in any window. It asks no one. */
export const unsavedPaths = (peer: Peer): Set<string> => new Set(windows(peer).flatMap(({ unsaved }) => unsaved));

/** The text of those of `paths` that have unsaved changes. It asks only the windows that list one of them. */
export async function unsavedBuffers(peer: Peer, paths: Iterable<string>): Promise<Map<string, string>> {
  const wanted = new Set(paths);
  const answers = windows(peer).map(async ({ id, unsaved }) => {
    const held = unsaved.filter((path) => wanted.has(path));
    if (held.length === 0) return [];
    const texts = await askWindow(peer, unsavedText(id), { paths: held });
    const hasClosed = !windows(peer).some((window) => window.id === id);
    if (texts || hasClosed) return Object.entries(texts ?? {});
    throw new LogosError('NoProvider', `${held[0]} has unsaved changes in a window that does not answer. Try again.`);
  });
  return new Map((await Promise.all(answers)).flat());
}

/**
 * Call it before an edit. What it returns, called after the edit, describes the errors that the edit caused. That is
 * empty if there are none, or if no window can tell: an edit never fails for want of an editor.
 */
export async function watchForErrors(peer: Peer, paths: string[]): Promise<() => Promise<string>> {
  const isOpen = supplies(peer.table).has(watchProblems.name);
  const before = isOpen ? await askWindow(peer, watchProblems, { paths }).catch(() => undefined) : undefined;
  return async () => (before && (await askWindow(peer, newProblems, before).catch(() => undefined))?.text) ?? '';
}

/** Undefined if the window has closed, or is frozen. */
async function askWindow<Input extends z.ZodType, Output extends z.ZodType>(
  peer: Peer,
  contract: Service<Input, Output>,
  input: z.input<Input>,
): Promise<z.output<Output> | undefined> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    return await within(peer.request(contract, input, { signal }), { abort: signal });
  } catch (error) {
    if (hasCode(error, 'NoProvider', 'Cancelled')) return undefined;
    throw error;
  }
}
