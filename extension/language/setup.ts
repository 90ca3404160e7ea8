/** What the language client and its server agree on. */
import * as z from 'zod';

export const TRANSCRIPT_LANGUAGE = 'logos-transcript';
export const EVENTS_LANGUAGE = 'logos-events';

/** The window's workspace, if it has one. Only its own sessions can be resumed or forked from it. */
export const InitOptions = z.object({
  workspace: z.object({ root: z.string(), home: z.string(), stateDir: z.string() }).optional(),
});
export type InitOptions = z.infer<typeof InitOptions>;

/** A session can stall without a line being added to its transcript. */
export const SESSIONS_CHANGED = 'logos/sessionsChanged';
