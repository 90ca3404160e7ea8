/** The bounds of the bus. */

export const PROTOCOL_VERSION = 1;
export const MAX_FRAME_BYTES = 64 * 1024 * 1024;
/** The table travels as one frame, so no single claim may take much of it. */
export const MAX_CLAIM_BYTES = MAX_FRAME_BYTES / 16;
/** Levels of nesting in a schema or a published state. */
export const MAX_DEPTH = 64;
/** Calls under way on one link. Further ones wait with their caller, and a provider rejects them. */
export const MAX_CALLS_PER_LINK = 1024;
/** Unsent bytes on a link above which progress is dropped. */
export const CONGESTED_BYTES = 1024 * 1024;
/** The latest characters of each progress channel, kept for a caller that attaches late. */
export const PROGRESS_BACKLOG = 64 * 1024;
/** A link is cut after this many unanswered pings. Pings are counted, not timed, so a laptop's sleep cuts nothing. */
export const MISSED_PINGS = 5;
export const PING_MS = 2000;
/** How long callers wait for a provider that was lost, before they are told that it is missing. */
export const RESTART_TIMEOUT_MS = 15_000;
/** How long a leaving provider waits for its dependents, and a new router for a node that it cannot probe. */
export const DRAIN_TIMEOUT_MS = 30_000;
