/** What the extension sends to the timeline. Times are in milliseconds since 1970. */

/** The life of one process. It has no end while the process runs. */
export interface ProcessSpan {
  from: number;
  to?: number;
  pid: number;
}

export interface Mark {
  at: number;
  kind: 'death' | 'restart' | 'refusal';
  text: string;
}

/** A call to a tool, or a request to a model. It is drawn on the lanes of its session and of its provider. */
export interface CallSpan {
  session: string;
  seq: number;
  name: string;
  from: number;
  to?: number;
  outcome: 'open' | 'done' | 'failed' | 'stopped' | 'unknown' | 'recovered';
}

export interface Lane {
  id: string;
  label: string;
  lives: ProcessSpan[];
  marks: Mark[];
  calls: CallSpan[];
}

export interface Chart {
  now: number;
  lanes: Lane[];
  /** How many earlier sessions, and earlier calls of the sessions shown, are left out. */
  omitted: { sessions: number; calls: number };
}

export type TimelineRequest = { type: 'ready' } | { type: 'open'; session: string; seq: number };
