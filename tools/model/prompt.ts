/**
 * A session's messages as a conversation that every provider accepts: it begins and ends with the user's side, sides
 * alternate, nothing is empty, and call ids are legal and unique. What is made of one message never depends on later
 * ones, so the prefix that a provider has cached stays as it was.
 */
import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import * as z from 'zod';
import type { ModelRequest } from '../lib/contracts/model';
import type { Image, Message, ProposedCall, ReplyPart, ToolMessage } from '../lib/transcript/messages';
import { IMAGE_TYPES } from '../lib/transcript/messages';
import { wireName } from './tools';
import type { Workarounds } from './workarounds';

type ReplyMessage = Extract<Message, { role: 'assistant' }>;
export type AssistantMessage = Extract<LanguageModelV3Message, { role: 'assistant' }>;

interface PromptOptions {
  workarounds: Workarounds;
  /** The image in base64, or undefined if it is lost. */
  readImage(image: Image): string | undefined;
}

const Opaque: z.ZodType<SharedV3ProviderOptions> = z.record(z.string(), z.record(z.string(), z.json()));

/** Nine letters and digits, which is the strictest rule that a provider has (Mistral's). */
const neutralId = (call: string): string => `c${call.slice(1).padStart(8, '0')}`;
const REUSABLE_ID = /^(?!c\d{8}$)[\w.:-]{1,64}$/;

const isBlank = (text: string): boolean => !/\S/.test(text);

/** Text that failed to be a call. Shown to the model as a call with no name or no arguments, it would be imitated. */
const isAttempt = ({ name, providerId, malformed }: ProposedCall, parts: ReplyPart[]): boolean =>
  malformed !== undefined &&
  providerId === undefined &&
  (name === '' || parts.some((part) => part.type === 'text' && part.text.includes(malformed)));

export function toPrompt(request: ModelRequest, options: PromptOptions): LanguageModelV3Prompt {
  const conversation = new PromptBuilder(request.model, options);
  for (const message of request.messages) {
    if (message.role === 'user') conversation.addUser(message.text, message.images);
    else if (message.role === 'tool') conversation.addResult(message);
    else conversation.addReply(message);
  }
  const messages = conversation.finish();
  return isBlank(request.system) ? messages : [{ role: 'system', content: request.system }, ...messages];
}

class PromptBuilder {
  private readonly messages: LanguageModelV3Message[] = [];
  private readonly ids = new Map<string, string>();
  /** Calls that go back as the text that they were, and whose errors go back as the user's words. */
  private readonly attempts = new Set<string>();
  private readonly usedIds = new Set<string>();
  /** The user's side since the last reply. It goes out as one message, after the results. */
  private texts: string[] = [];
  private images: LanguageModelV3FilePart[] = [];

  constructor(
    private readonly model: string,
    private readonly options: PromptOptions,
  ) {}

  addUser(text: string, images: Image[] = []): void {
    if (!isBlank(text)) this.texts.push(text);
    for (const image of images) {
      const { mediaType, name = 'An image' } = image;
      const data = IMAGE_TYPES.has(mediaType) ? this.options.readImage(image) : undefined;
      if (data) this.images.push({ type: 'file', mediaType, data });
      else this.texts.push(`[${name} (${mediaType}) cannot be shown.]`);
    }
  }

  /** Few providers take an image inside a result, and all that take images take one from the user. */
  addResult({ call, name, text, isError, images }: ToolMessage): void {
    if (this.attempts.has(call)) {
      this.addUser(text);
      return;
    }
    const part = {
      type: 'tool-result',
      toolCallId: this.ids.get(call) ?? neutralId(call),
      toolName: wireName(name),
      output: { type: isError ? 'error-text' : 'text', value: isBlank(text) ? '(no output)' : text },
    } as const;
    const last = this.messages.at(-1);
    if (last?.role === 'tool') last.content.push(part);
    else this.messages.push({ role: 'tool', content: [part] });
    if (images?.length) this.addUser(`The result of ${name} comes with ${images.length} of the images below.`, images);
  }

  addReply({ seq, model, parts }: ReplyMessage): void {
    const { workarounds } = this.options;
    const own = model === this.model;
    const signed = own && seq > workarounds.unsignedUpTo;
    const thinks = signed && !workarounds.has('noReasoning');
    for (const part of parts) if (part.type === 'call' && isAttempt(part, parts)) this.attempts.add(part.id);
    const kept = parts.filter((part) =>
      part.type === 'call' ? !this.attempts.has(part.id) : part.type === 'reasoning' ? thinks : !isBlank(part.text),
    );
    // Reasoning at the end of a reply was cut off, and providers reject it.
    while (kept.at(-1)?.type === 'reasoning') kept.pop();
    if (kept.length === 0) return;
    this.flushUserMessage();
    this.messages.push({ role: 'assistant', content: kept.map((part) => this.replyPart(part, own, signed)) });
  }

  finish(): LanguageModelV3Message[] {
    this.flushUserMessage();
    return this.messages;
  }

  private replyPart(part: ReplyPart, own: boolean, signed: boolean): AssistantMessage['content'][number] {
    const providerOptions = signed && part.opaque ? Opaque.safeParse(part.opaque).data : undefined;
    if (part.type !== 'call') return { type: part.type, text: part.text, providerOptions };
    const given = own ? part.providerId : undefined;
    const toolCallId = given && REUSABLE_ID.test(given) && !this.usedIds.has(given) ? given : neutralId(part.id);
    this.usedIds.add(toolCallId);
    this.ids.set(part.id, toolCallId);
    return { type: 'tool-call', toolCallId, toolName: wireName(part.name), input: part.args, providerOptions };
  }

  private flushUserMessage(): void {
    const { messages, texts, images } = this;
    const afterResults = messages.at(-1)?.role === 'tool';
    if (afterResults && texts.length + images.length === 0) return;
    if (afterResults && this.options.workarounds.has('replyAfterResults')) {
      messages.push({ role: 'assistant', content: [{ type: 'text', text: 'I have the results.' }] });
    }
    const text = texts.join('\n\n') || (images.length > 0 ? '(no text)' : 'Continue.');
    messages.push({ role: 'user', content: [{ type: 'text', text }, ...images] });
    this.texts = [];
    this.images = [];
  }
}
