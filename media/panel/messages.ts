/** All that passes between the panel's webview and the extension. The extension parses what it receives. */

import * as z from 'zod';
import type { ChangeSummary } from '../../tools/lib/changes/summary';
import type { Mentioned } from '../../tools/lib/display/mentions';
import { Attachment, Settings, type Todo } from '../../tools/lib/transcript/entries';
import { Image, type Usage } from '../../tools/lib/transcript/messages';
import type { Status } from '../../tools/lib/transcript/status';
import type { Row, RowChange } from './rows';

const Lines = z.object({ path: z.string(), line: z.int(), text: z.string() });

/** An unsent message. Each edit gives it a new id, which is its command id, so the same draft counts once. */
export const MessageDraft = z.object({
  id: z.string(),
  text: z.string(),
  /** Attached by hand, and read when the message is sent. Those that the text mentions are added then. */
  files: z.array(z.string()),
  /** A selection also names the whole lines that it shows, which join the read set. */
  attachments: z.array(Attachment.extend({ shows: Lines.optional() })),
  images: z.array(Image),
});
export type MessageDraft = z.infer<typeof MessageDraft>;

/** An entry, and which of its rows is meant. */
export const RowLocation = z.object({ seq: z.int(), row: z.string().optional() });
export type RowLocation = z.infer<typeof RowLocation>;

/** What a panel keeps across a reload. */
export const PanelState = z.object({
  /** For the copy that the editor keeps with the tab. */
  format: z.literal(1).optional(),
  session: z.string(),
  /** Tells the panels of two windows on one session apart. */
  view: z.string(),
  at: z.number(),
  draft: MessageDraft.optional(),
  /** What is being typed in answer to the question `ask`, and in which of its forms. */
  answer: z
    .object({ ask: z.int(), form: z.enum(['rule', 'reason']).optional(), text: z.string().optional() })
    .optional(),
  /** Settings that go with the first message. */
  chosen: Settings,
  /** The top row in view and how far it is scrolled past, unless the view is at the end. */
  place: RowLocation.extend({ past: z.number() }).optional(),
});
export type PanelState = z.infer<typeof PanelState>;

function message<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape> {
  return z.object({ type: z.literal(type), ...shape });
}

export const PageRequest = z.discriminatedUnion('type', [
  message('latest', {}),
  message('earlier', { before: z.int() }),
  message('later', { after: z.int() }),
  message('around', { spot: RowLocation }),
]);
export type PageRequest = z.infer<typeof PageRequest>;

export const Action = z.discriminatedUnion('type', [
  message('answer', { ask: z.int(), yes: z.boolean(), text: z.string().optional(), rule: z.string().optional() }),
  message('resume', {}),
  message('stopJob', { job: z.string() }),
  message('undo', { only: z.int(), observed: z.string().optional() }),
  message('reviewTurn', { end: z.int(), path: z.string().optional() }),
  message('undoTurn', { end: z.int() }),
  message('fork', { seq: z.int() }),
  message('review', { path: z.string().optional(), only: z.int().optional() }),
  message('showReadSet', {}),
  message('openTranscript', {}),
  message('export', {}),
  message('openSession', { session: z.string(), seq: z.int().optional() }),
  message('openFile', { path: z.string(), line: z.int().optional() }),
  message('openText', { seq: z.int(), find: z.string().optional() }),
  message('copy', { text: z.string() }),
]);
export type Action = z.infer<typeof Action>;

export const ToExtension = z.discriminatedUnion('type', [
  message('ready', { remembered: PanelState }),
  message('remember', { remembered: PanelState }),
  message('page', { request: PageRequest }),
  message('summarize', { ends: z.array(z.int()) }),
  message('find', { query: z.string() }),
  message('send', { draft: MessageDraft }),
  /** Takes back a queued message, and with `edit` puts it into the box. */
  message('withdraw', { seq: z.int(), edit: z.boolean() }),
  message('stop', {}),
  message('carryOut', { plan: z.int() }),
  message('resolve', { words: z.array(z.string()) }),
  message('pick', { setting: z.enum(['model', 'mode', 'effort']) }),
  message('suggest', { query: z.string() }),
  message('browse', {}),
  message('image', { name: z.string(), mediaType: z.string(), base64: z.string() }),
  message('act', { action: Action }),
]);
export type ToExtension = z.infer<typeof ToExtension>;

export interface ChildStatus {
  id: string;
  title: string;
  status: Status;
}

/** All that the panel shows besides rows. */
export interface Overview {
  /** False until the first message, before which there is no transcript. */
  started: boolean;
  status: Status;
  settings: Settings;
  /** What a running session is busy with, unless a row shows it. */
  activity?: 'model' | 'summary' | 'stopping';
  /** Why the latest request failed, while its retry is awaited. */
  retrying?: string;
  usage?: Usage;
  context?: { tokens: number; window?: number };
  todos: Todo[];
  /** Messages that the model has not been shown yet. */
  queued: number[];
  /** The seq of the reply that ended a turn in plan mode, if nothing has happened since. */
  plan?: number;
  parent?: string;
  forkedFrom?: { session: string; seq: number };
  lastGood?: number;
  children?: ChildStatus[];
  /** Set in the side bar, where no tab shows it. */
  title?: string;
}

/** The rows of the rounds between two offsets. Without `end`, they reach the live end, and changes follow. */
export interface Page {
  request: PageRequest;
  start: number;
  end?: number;
  rows: Row[];
  /** The row that was asked for. */
  target?: string;
}

export interface FindResult {
  query: string;
  /** `hidden` is set if the match lies only in the part of a long text that its row leaves out. */
  spots: (RowLocation & { hidden?: boolean })[];
  /** Earlier matches were left out. */
  more: boolean;
}

export type ToWebview =
  | { type: 'overview'; overview: Overview }
  /** Settings that were picked before the first message. */
  | { type: 'chosen'; chosen: Settings }
  | { type: 'page'; page: Page }
  | { type: 'changes'; changes: RowChange[] }
  | { type: 'summary'; end: number; summary: ChangeSummary }
  | { type: 'found'; found: FindResult }
  | { type: 'suggestions'; query: string; paths: string[] }
  | { type: 'mentioned'; words: string[]; files: Mentioned[] }
  | { type: 'fill'; with: Partial<Omit<MessageDraft, 'id'>> }
  | { type: 'sent'; id: string }
  /** The draft with this id, or else an answer, was not stored, and can be sent again. */
  | { type: 'refused'; id?: string }
  | { type: 'focus'; on: 'composer' | 'find' };
