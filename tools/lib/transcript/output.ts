/** The richest form that a tool's result can take. A tool may also return a string, or any JSON. */
import * as z from 'zod';
import { Anchor } from '../../../router/protocol/anchor';
import { Delivery } from './read-set';
import { ShardRead } from './shard-reads';

export const ToolOutput = z.strictObject({
  /** What the model reads. */
  text: z.string(),
  isError: z.boolean().optional(),
  /** Why it failed, for programs. */
  code: z.string().optional(),
  /** In base64. */
  images: z.array(z.object({ data: z.string(), mediaType: z.string() })).optional(),
  /** The files that `text` shows. */
  delivered: z.array(Delivery).optional(),
  /** The shards that `text` shows. */
  shards: z.array(ShardRead).optional(),
  /** Changes seen to happen during the call. Unlike an anchor, they may not be the call's own doing. */
  observed: Anchor.optional(),
  /** For the person, not the model. */
  details: z
    .looseObject({
      /** A unified diff. */
      diff: z.string().optional(),
      /** Of a write: the files that it moved, each with its new key. */
      moved: z.array(z.object({ key: z.string(), from: z.string() })).optional(),
      /** Of a write that was refused as stale: what it would have written, and what had changed. */
      targets: z.array(z.string()).optional(),
      stale: z.array(z.object({ path: z.string(), by: z.string().optional() })).optional(),
      /** Of an undo that failed: why, without what is said to the model. */
      reason: z.string().optional(),
      /** Of a delegation: the ids of the child sessions. */
      children: z.array(z.string()).optional(),
      exitCode: z.number().nullable().optional(),
      /** Of a command: the job that it goes on as, and the changed files of which no copy is kept. */
      job: z.string().optional(),
      unrecorded: z.array(z.string()).optional(),
      /** Of a command: which files it changed is not known. */
      unobserved: z.boolean().optional(),
      /** The job whose end `text` reports. */
      endedJob: z.string().optional(),
      /** Of a command: its output is a long log of work that went well, so the model is shown less of it. */
      brief: z.boolean().optional(),
    })
    .optional(),
});
export type ToolOutput = z.infer<typeof ToolOutput>;

export function toOutput(value: unknown): ToolOutput {
  if (typeof value === 'string') return { text: value };
  return ToolOutput.safeParse(value).data ?? { text: JSON.stringify(value) ?? 'Done.' };
}

/** The start and the end of a text, with a note on what lies between. */
export function clip(text: string, characters: number, advice: (offset: number) => string = () => ''): string {
  if (text.length <= characters) return text;
  const half = Math.max(1, Math.floor(characters / 2));
  const note = `[${text.length - 2 * half} of ${text.length} characters are left out here.${advice(half)}]`;
  return `${text.slice(0, half)}\n${note}\n${text.slice(-half)}`;
}

/** Clips a text that `read_output` can show in full under `id`. */
export function shorten(text: string, characters: number, id: string): string {
  return clip(text, characters, (offset) => ` read_output {"id": "${id}", "offset": ${offset}} shows them.`);
}

export const withNote = <Output extends { text: string }>(output: Output, note: string | undefined): Output =>
  note ? { ...output, text: `${output.text}\n${note}` } : output;
