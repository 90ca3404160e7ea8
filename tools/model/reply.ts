/** Collects a provider's stream into a reply. A stream that does not finish throws, so no part is ever incomplete. */
import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
  SharedV3ProviderMetadata,
} from '@ai-sdk/provider';
import type { ModelReply } from '../lib/contracts/model';
import type { ModelPart } from '../lib/transcript/messages';
import { KnownFailure } from './errors';
import { parseArguments } from './text/arguments';
import type { Watchdog } from './watchdog';

type Block = { type: 'text' | 'reasoning'; text: string; opaque?: SharedV3ProviderMetadata };
type BlockEvent = Extract<LanguageModelV3StreamPart, { type: `${Block['type']}-${string}` }>;

export interface Collected {
  parts: ModelPart[];
  finish: ModelReply['finish'];
  usage: LanguageModelV3Usage;
}

export async function collect(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  watchdog: Pick<Watchdog, 'heartbeat' | 'progress' | 'thinking'>,
  onRaw?: (chunk: unknown) => void,
): Promise<Collected> {
  const parts: ModelPart[] = [];
  const open = new Map<string, Block>();
  let finished: Omit<Collected, 'parts'> | undefined;

  const extend = (type: Block['type'], event: BlockEvent): void => {
    const key = `${type} ${event.id}`;
    let block = event.type.endsWith('-start') ? undefined : open.get(key);
    if (!block) {
      block = { type, text: '' };
      open.set(key, block);
      parts.push(block);
    }
    for (const [provider, fields] of Object.entries(event.providerMetadata ?? {})) {
      block.opaque = { ...block.opaque, [provider]: { ...block.opaque?.[provider], ...fields } };
    }
    if (!('delta' in event)) return;
    block.text += event.delta;
    watchdog.progress(event.delta, type);
  };

  for await (const event of stream) {
    switch (event.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        extend('text', event);
        break;
      case 'reasoning-start':
        watchdog.thinking();
        extend('reasoning', event);
        break;
      case 'reasoning-delta':
      case 'reasoning-end':
        extend('reasoning', event);
        break;
      case 'tool-input-start':
        watchdog.heartbeat();
        break;
      case 'tool-input-delta':
        if (event.delta) watchdog.heartbeat();
        break;
      case 'tool-call': {
        const { toolCallId: providerId, toolName: name, input, providerMetadata: opaque } = event;
        watchdog.heartbeat();
        parts.push({ type: 'call', providerId, name, ...parseArguments(input), opaque });
        break;
      }
      case 'raw':
        onRaw?.(event.rawValue);
        break;
      case 'error':
        throw event.error;
      case 'finish':
        finished = { finish: finishOf(event.finishReason), usage: event.usage };
    }
  }
  if (!finished) throw cutOff();
  return { ...finished, parts: parts.filter((part) => part.type === 'call' || part.text || part.opaque) };
}

/** The reasons of Gemini, Mistral, DeepSeek and Z.ai, and those that gateways pass on untranslated. Any other is a normal end. */
const REASONS = {
  length: /^(length|max_(output_)?tokens|model_(length|context_window_exceeded))$/i,
  filtered: /^(sensitive|language|safety|recitation|refusal|content_filter(ed)?|guardrail_intervened)$/i,
  broken: /error|abort|insufficient|failed|malformed|missing|unexpected|too_many|^other$/i,
};

/** Undefined unless the reason says that the reply is not whole. */
export const earlyFinish = (reason = ''): Collected['finish'] | undefined =>
  (['length', 'filtered'] as const).find((finish) => REASONS[finish].test(reason));

function finishOf({ unified, raw }: LanguageModelV3FinishReason): Collected['finish'] {
  if (unified === 'length') return 'length';
  if (unified === 'content-filter') return 'filtered';
  if (unified === 'error' || (raw === undefined ? unified === 'other' : REASONS.broken.test(raw))) throw cutOff(raw);
  return earlyFinish(raw) ?? 'stop';
}

const cutOff = (reason = 'the stream ended early'): KnownFailure =>
  new KnownFailure('transient', `The reply was cut off (${reason}).`);
