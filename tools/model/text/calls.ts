/**
 * Decides what a call that was written as text means. It is run if it can only be a call, and stays text if the model
 * only shows it. Anything in between becomes a malformed call, so that the model is asked instead of guessed at.
 */
import type { Message, ModelPart, ProposedCall } from '../../lib/transcript/messages';
import { CALL_END, type CallRun, callRuns, fitsSomeTool, type Schemas } from './call-syntax';
import { isQuoted, isQuotedInline, openFence } from './quoting';

export interface Conversation {
  schemas: Schemas;
  messages: Message[];
  /** Whether this model has made calls through the API. If so, its plain JSON is more likely shown than meant. */
  callsNatively: boolean;
}

type Handling = 'run' | 'ask' | 'text';

/** The sentence before a call calls it an example, or leads into it as one does into a quotation. */
const INTRODUCES_EXAMPLE =
  /\bexamples?\b[^.!?\n]*[.:]?\s*$|\b(?:for instance|like|would|could|you can|syntax|such as|never|said|says|contains?|reads)\b[^.!?\n]*\s*$|\be\.g\.\W*$|\w $/i;
/** The person wants to see a call, not to have it made. */
const ASKS_FOR_EXAMPLE =
  /\b(?:what|how|show|example)\b[^.!?\n]{0,80}\b(?:tool.call|would|look like)|\b(?:do not|don't|without) (?:\w+ )?(?:run|call|execut)\w* (?:it|them|any)/i;

const ASK =
  'This call was written as text, among other text or in a code block, so it may only have been an example. To run it, make the call, and write nothing else. If it was an example, give your answer without it.';
const GARBLED = 'Your reply ends like a tool call, but no call can be read from it.';
const EMPTY_LIST = /<tool_call>\s*\[\s*\]\s*<\/tool_call>\s*$/;

/** The text that is left, and the calls that were found in it. */
export function callsInText(text: string, conversation: Conversation): { text: string; calls: ProposedCall[] } {
  let afterExample = false;
  for (const run of callRuns(text, conversation.schemas)) {
    const verdict = judge(text, run, conversation);
    if (verdict === 'text') {
      afterExample = true;
      continue;
    }
    const calls = run.calls.map((call): ProposedCall => ({ type: 'call', ...call }));
    if (verdict === 'run' && !run.broken && !afterExample) {
      const before = text.slice(0, run.start);
      return { text: before.slice(0, openFence(before)).trimEnd(), calls };
    }
    // Later calls may depend on earlier ones, so none of them runs.
    const { name = '', args = {} } = run.broken ? { name: run.broken.name } : { ...calls[0] };
    const malformed = text.slice(run.start, run.broken ? undefined : run.end);
    return { text, calls: [{ type: 'call', name, args, malformed, problem: run.broken?.problem ?? ASK }] };
  }
  if (EMPTY_LIST.test(text)) return { text: text.replace(EMPTY_LIST, '').trimEnd(), calls: [] };
  const ending = CALL_END.exec(text.trimEnd().slice(-100))?.[0];
  const before = ending && text.slice(0, text.lastIndexOf(ending));
  if (!before || afterExample || before.endsWith(' ') || isQuoted(before)) return { text, calls: [] };
  const name = [...conversation.schemas.keys()].find((tool) => before.includes(tool)) ?? '';
  // It only closes an element of ordinary XML.
  if (!name && ending === '</function>' && /<function[\s>]/.test(before)) return { text, calls: [] };
  return { text, calls: [{ type: 'call', name, args: {}, malformed: text, problem: GARBLED }] };
}

function judge(text: string, run: CallRun, { schemas, messages, callsNatively }: Conversation): Handling {
  const before = text.slice(0, run.start);
  const after = run.broken ? '' : text.slice(run.end);
  const fence = openFence(before);
  if (fence === undefined && isQuotedInline(before)) return 'text';
  // The call is only a part of the code that the block shows.
  if (fence !== undefined && before.slice(fence).replace(/^.*\n/, '').trim()) return 'text';
  const sources = run.broken ? [] : sourcesOf(text.slice(run.start, run.end), messages);
  // A call that stands in a file or a page is that text's, and a model that repeats it is quoting.
  if (sources.includes('tool')) return 'text';

  const lead = before.slice(0, fence);
  const isAlone = !lead.trim() && !after.trim();
  const isExample = INTRODUCES_EXAMPLE.test(lead.slice(-300)) || (sources.includes('user') && !isAlone);
  const isMidLine = /\S/.test(lead.slice(lead.lastIndexOf('\n') + 1));
  const last = messages.at(-1);
  const wasAskedFor = last?.role === 'user' && !last.notice && ASKS_FOR_EXAMPLE.test(last.text);
  if (run.marked && fence === undefined) {
    if (isMidLine && /^[^\n]*\S/.test(after)) return 'text';
    return isExample || wasAskedFor || after.trim() ? 'ask' : 'run';
  }
  if (!run.marked && callsNatively && !run.broken && !run.calls.some((call) => fitsSomeTool(call, schemas)))
    return 'text';
  if (isAlone) return callsNatively || wasAskedFor ? 'ask' : 'run';
  return callsNatively || isExample || (isMidLine && (after.trim() || run.broken)) ? 'text' : 'ask';
}

/** What read_file and search put before each line. */
const LINE_PREFIX = /^(?: *\d+\t|[^\s:]{1,300}[:-]\d+[:-])/gm;
const bare = (text: string): string => text.replace(LINE_PREFIX, '').replace(/\s+/g, '');

const bareTexts = new WeakMap<Message, string>();

/** Who has shown the model this call, however it was laid out. An error does not count, since it may quote the model. */
function sourcesOf(written: string, messages: Message[]): Message['role'][] {
  const call = bare(written.replace(/```\s*$/, ''));
  return messages.flatMap((message) => {
    if (message.role === 'assistant' || (message.role === 'tool' && message.isError)) return [];
    const text = bareTexts.get(message) ?? bare(message.text);
    bareTexts.set(message, text);
    return text.includes(call) ? message.role : [];
  });
}

/** Qwen and Kimi at times end their reasoning with the call, and then wait for its result. */
export function callsInReasoning(part: ModelPart, conversation: Conversation): ModelPart[] {
  if (part.type !== 'reasoning') return [part];
  const { text, calls } = callsInText(part.text, { ...conversation, callsNatively: true });
  return calls.length > 0 && calls.every(({ malformed }) => malformed === undefined)
    ? [{ ...part, text }, ...calls]
    : [part];
}
