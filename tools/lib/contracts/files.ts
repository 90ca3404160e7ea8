/** What the files tool shares with other programs. */
import * as z from 'zod';
import { service } from '../../../router/peer/tool';
import { ToolOutput } from '../transcript/output';
import { Delivery, FileRead } from '../transcript/read-set';

export const FILES_STORE = 'files';

/** A file in an anchor. `hash` names a blob of the session. Null means that there is no such file. */
export const FileState = z
  .object({
    hash: z.string(),
    executable: z.boolean(),
    /** Its permissions, if they are not those that a new file gets. */
    mode: z.int().optional(),
  })
  .nullable();
export type FileState = z.infer<typeof FileState>;

const UMASK = process.umask();

export const usualMode = (executable: boolean): number => (executable ? 0o777 : 0o666) & ~UMASK;

export function fileState(hash: string, statMode: number): FileState {
  const mode = statMode & 0o7777;
  const state = { hash, executable: (mode & 0o100) !== 0 };
  return mode === usualMode(state.executable) ? state : { ...state, mode };
}

/** The `readSet` context of a write. */
export const WriterContext = z.object({
  /** What the model had seen when it produced the call. */
  seen: z.array(FileRead),
  /** The files of which it has been sent more since. */
  next: z.array(FileRead),
  /** Files and shards that keep changing, and that the model has said do not matter to this write. */
  waived: z.array(z.string()),
  /** The person chose "Write anyway". */
  anyway: z.boolean(),
  /** The model has confirmed that what looks like a placeholder is meant as it stands. */
  verbatim: z.boolean().optional(),
  owns: z.array(z.string()),
  parent: z.string().optional(),
  /** By which other sessions are told who wrote. */
  title: z.string().optional(),
});
export type WriterContext = z.infer<typeof WriterContext>;

export const changesIn = service({
  name: 'files.changes',
  description: 'Tells the calling session how these files differ from what it was shown.',
  input: z.object({ files: z.array(FileRead), room: z.int() }),
  output: z.object({ text: z.string(), delivered: z.array(Delivery) }),
});

export const checkFileReads = service({
  name: 'files.checkReads',
  description: 'The refusal of a write to a shard, if a file in the `readSet` context has changed.',
  input: z.object({ targets: z.array(z.string()) }),
  output: z.object({ refusal: ToolOutput.optional() }),
});

export const ReadSetEntry = z.object({
  path: z.string(),
  absolute: z.string(),
  /** The first and last line of each part that was shown. Absent if the whole file was. */
  lines: z.array(z.tuple([z.int(), z.int()])).optional(),
  stale: z.boolean(),
  /** Who changed it last, and how. */
  by: z.string().optional(),
  diff: z.string().optional(),
});
export type ReadSetEntry = z.infer<typeof ReadSetEntry>;

export const readSetOf = service({
  name: 'files.readSet',
  description: "A session's read set, with the files marked that have changed since it was shown them.",
  input: z.object({ session: z.string() }),
  output: z.object({ files: z.array(ReadSetEntry) }),
});

/** What the node `files` publishes: the files over which writes have lately been refused again and again. */
export const FilesState = z.object({
  contended: z.array(z.object({ path: z.string(), sessions: z.array(z.string()) })),
});
export type FilesState = z.infer<typeof FilesState>;
