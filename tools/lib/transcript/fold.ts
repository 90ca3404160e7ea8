/** Folds entries into a session's state. It is the same code for a live session and for a replay. */

import type { Entry, EntryOf } from './entries';
import type { Message, ReplyPart, Usage } from './messages';
import {
  applyAsk,
  applyDispatch,
  applyResult,
  deliver,
  noteJobEnded,
  noteSettled,
  openCall,
  openCalls,
} from './open-calls';
import { shorten } from './output';
import { extendContext, promptDigest, replaceContext } from './projection';
import { forgetDeliveries, noteRequest } from './read-set';
import { noteRound } from './refusals';
import { withShardsHidden, withShardsShown } from './shard-reads';
import { newTurn, type SessionState } from './state';

const REMEMBERED_COMMANDS = 256;
const TITLE_LENGTH = 80;
const KEPT_INPUT_CHARACTERS = 8000;

/** Changes `state` in place. The entry must have passed `violation`. */
export function apply(state: SessionState, entry: Entry): void {
  state.seq = entry.seq;
  // Renaming or archiving a session is no work on it, and does not move it up a list.
  if (entry.type !== 'settings' || entry.command === undefined) state.updatedAt = entry.at;
  if ('command' in entry && entry.command)
    state.commands = [...state.commands.slice(1 - REMEMBERED_COMMANDS), entry.command];

  switch (entry.type) {
    case 'session':
      state.header = entry;
      break;
    case 'input':
      applyInput(state, entry);
      break;
    case 'withdraw':
      applyWithdraw(state, entry);
      break;
    case 'settings': {
      const { seq: _seq, type: _type, at: _at, command: _command, ...changed } = entry;
      Object.assign(state.settings, JSON.parse(JSON.stringify(changed)));
      if (changed.model) state.withheldTools = [];
      if (changed.model && state.turn) state.turn.learnedWindow = undefined;
      break;
    }
    case 'answer':
      applyAnswer(state, entry);
      break;
    case 'stop':
      if (state.turn) state.turn.stopping = true;
      if (!state.question?.call) state.question = undefined;
      break;
    case 'resume':
      if (state.ended?.outcome !== 'done' && state.ended) openTurn(state);
      if (state.turn && entry.yes) state.turn.yes = true;
      if (entry.calls) openCalls(state, entry.calls, 'resume');
      break;
    case 'undo':
      openCalls(state, entry.calls, 'undo');
      break;
    case 'external':
      openCalls(state, [entry.call], 'external');
      break;
    case 'prompt': {
      const { system, tools, sources } = entry;
      const characters = system.length + JSON.stringify(tools).length;
      state.prompt = { system, tools, sources, characters, digest: promptDigest(state, system, tools) };
      break;
    }
    case 'notice':
      state.inbox.push({ role: 'user', seq: entry.seq, text: entry.text, notice: true });
      if (state.turn && entry.kind === 'correction') state.turn.correction = undefined;
      noteJobEnded(state, entry.endedJob);
      if (entry.source) state.sources.push({ seq: entry.seq, source: entry.source });
      deliver(state, entry.seq, entry.delivered);
      break;
    case 'request':
      applyRequest(state, entry);
      break;
    case 'reply':
      applyReply(state, entry);
      break;
    case 'failure':
      applyFailure(state, entry);
      break;
    case 'prune':
      applyPrune(state, entry);
      break;
    case 'compaction':
      applyCompaction(state, entry);
      break;
    case 'ask':
      applyAsk(state, entry);
      break;
    case 'dispatch':
      applyDispatch(state, entry);
      break;
    case 'result':
      applyResult(state, entry);
      break;
    case 'end':
      state.turn = undefined;
      state.question = undefined;
      state.ended = { outcome: entry.outcome, error: entry.error };
      break;
    case 'takeover':
    case 'delta':
      break;
    default:
      entry satisfies never;
  }
}

function openTurn(state: SessionState): void {
  state.turn = newTurn();
  state.ended = undefined;
}

/** The person has spoken, so the counts that pause a runaway start again. */
function resetLimits({ turn }: SessionState): void {
  if (turn) Object.assign(turn, { rounds: 0, cost: 0, assumedCost: 0, tokens: 0, repeats: 0, unusable: 0 });
}

export function titleOf(text: string): string {
  const start = text.trim().slice(0, 4 * TITLE_LENGTH);
  return [...start.replace(/\s+/g, ' ')].slice(0, TITLE_LENGTH).join('');
}

function applyInput(
  state: SessionState,
  { seq, text, attachments = [], images, delivered, sender, yes }: EntryOf<'input'>,
): void {
  if (!state.turn) openTurn(state);
  if (state.turn && yes) state.turn.yes = true;
  resetLimits(state);
  if (state.question?.kind === 'limit') state.question = undefined;
  state.sender = sender;
  state.settings.title ??= titleOf(text);
  state.inbox.push({
    role: 'user',
    seq,
    text: [text, ...attachments.map((attached) => attached.text)].join('\n\n'),
    images,
  });
  state.due = true;
  state.unread = true;
  deliver(state, seq, delivered);
}

function applyWithdraw(state: SessionState, { input }: EntryOf<'withdraw'>): void {
  state.inbox = state.inbox.filter(({ seq }) => seq !== input);
  state.unread = state.inbox.some(({ notice }) => !notice);
  const last = state.context.at(-1);
  state.due &&= state.unread || state.calls.length > 0 || (last !== undefined && last.role !== 'assistant');
  forget(state, (shownAt) => shownAt === input);
}

function applyAnswer(state: SessionState, { yes, text }: EntryOf<'answer'>): void {
  const { question, turn } = state;
  state.question = undefined;
  const call = openCall(state, question?.call);
  if (question && call) call.answer = { to: question, yes, text };
  else if (yes) resetLimits(state);
  else if (turn) turn.stopping = true;
}

function applyRequest(state: SessionState, { seq, id, journal, model, summary }: EntryOf<'request'>): void {
  state.request = { seq, id, journal, model, summary };
  if (summary) return;
  extendContext(state, state.inbox.splice(0));
  state.unread = false;
  state.unfinished = undefined;
  noteRequest(state.reads);
  state.shardReads = withShardsShown(state.shardReads);
  noteRound(state.refusals);
}

function closeRequest(state: SessionState, usage?: Usage): void {
  noteSettled(state, state.request);
  state.request = undefined;
  if (!usage) return;
  const { input, output, cached, cost } = state.usage;
  state.usage = {
    input: input + usage.input,
    output: output + usage.output,
    cached: cached + usage.cached,
    cost: usage.cost === undefined ? cost : (cost ?? 0) + usage.cost,
  };
  if (!state.turn) return;
  state.turn.cost += usage.cost ?? 0;
  if (usage.assumedCost) state.turn.assumedCost = (state.turn.assumedCost ?? 0) + usage.assumedCost;
  state.turn.tokens += usage.input - usage.cached + usage.output;
  state.turn.failure = undefined;
}

/** The size of the context window is kept with its model, and forgotten when the model changes or a request exceeds it. */
function noteWindow(state: SessionState, tokens: number | undefined, used: number): void {
  const model = state.request?.model;
  if (tokens === undefined && state.windowModel === model && used <= (state.contextWindow ?? 0)) return;
  state.contextWindow = tokens;
  state.windowModel = model;
}

function applyReply(state: SessionState, { seq, parts, usage, contextWindow, unusable }: EntryOf<'reply'>): void {
  const asWritten = parts.map(asTheModelWroteIt);
  if (parts.length > 0)
    extendContext(state, [{ role: 'assistant', seq, model: state.request?.model ?? '', parts: asWritten }]);
  noteWindow(state, contextWindow, usage.input);
  closeRequest(state, usage);
  state.measured = usage.input > 0 && parts.length > 0 ? { tokens: usage.input + usage.output, seq } : undefined;
  const calls = parts.filter((part) => part.type === 'call');
  openCalls(state, calls, 'model');
  state.due = calls.length > 0 || state.unread || unusable !== undefined;
  if (!state.turn) return;
  if (usage.input > (state.turn.learnedWindow ?? 0)) state.turn.learnedWindow = undefined;
  state.turn.rounds++;
  state.turn.failures = 0;
  state.turn.unusable = unusable ? state.turn.unusable + 1 : 0;
  state.turn.correction = unusable?.notice;
  if (unusable?.error) state.turn.failure = { seq, kind: 'fatal', message: unusable.error };
}

/** A provider may have signed the reply, so it goes back without Logos's corrections. */
function asTheModelWroteIt(part: ReplyPart): ReplyPart {
  if (part.type !== 'call' || !part.original) return part;
  const { original, ...corrected } = part;
  return { ...corrected, ...original };
}

function applyFailure(
  state: SessionState,
  { seq, kind, message, retryAt, tool, contextWindow }: EntryOf<'failure'>,
): void {
  closeRequest(state);
  if (tool) state.withheldTools.push(tool);
  if (!state.turn) return;
  if (contextWindow) state.turn.learnedWindow = contextWindow;
  // Leaving a tool out is progress, and a server may have more bad tools than a request has retries.
  if (!tool) state.turn.failures++;
  state.turn.failure = { seq, kind, message, retryAt };
}

function applyPrune(state: SessionState, { seq, what, messages, stub, literal }: EntryOf<'prune'>): void {
  state.prunedAt = seq;
  const pruned = new Set(messages);
  const prune = <M extends Message>(message: M): M => {
    if (message.role === 'assistant' || !pruned.has(message.seq)) return message;
    const text = message.role === 'tool' && !literal ? stub.replaceAll('{call}', message.call) : stub;
    return { ...message, text: what === 'text' ? text : `${message.text}\n${stub}`, images: undefined };
  };
  replaceContext(state, state.context.map(prune));
  state.inbox = state.inbox.map(prune);
  if (what === 'text') forget(state, (shownAt) => pruned.has(shownAt));
}

function applyCompaction(state: SessionState, { seq, summary, usage }: EntryOf<'compaction'>): void {
  const kept = state.context.findIndex((message) => message.seq === state.request?.summary?.keepFrom);
  const cut = kept === -1 ? state.context.length : kept;
  const hidden = new Set(state.context.slice(0, cut).map((message) => message.seq));
  for (const message of state.context.slice(0, cut)) {
    if (message.role !== 'user' || message.notice) continue;
    state.compactedInputs.push({
      seq: message.seq,
      text: shorten(message.text, KEPT_INPUT_CHARACTERS, `e${message.seq}`),
    });
  }
  replaceContext(state, [{ role: 'user', seq, text: summary, notice: true }, ...state.context.slice(cut)]);
  forget(state, (shownAt) => hidden.has(shownAt));
  closeRequest(state, usage);
}

function forget(state: SessionState, isHidden: (seq: number) => boolean): void {
  forgetDeliveries(state.reads, isHidden);
  state.shardReads = withShardsHidden(state.shardReads, isHidden);
  state.sources = state.sources.filter(({ seq }) => !isHidden(seq));
}
