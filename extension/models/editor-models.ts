/** The models that other extensions, such as Copilot, offer through `vscode.lm`. */
import * as vscode from 'vscode';
import type * as z from 'zod';
import { LogosError, messageOf } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import type { askEditorModel, EditorPart, EditorRequest, ModelReply } from '../../tools/lib/contracts/model';
import type { ModelPart } from '../../tools/lib/transcript/messages';

declare module 'vscode' {
  /** Editors before 1.106 cannot show a model an image. */
  export const LanguageModelDataPart: { image(data: Uint8Array, mime: string): LanguageModelInputPart } | undefined;
}

/** A provider may still be signing in when a window has just opened. */
const MODEL_TIMEOUT_MS = 10_000;
const JUSTIFICATION = 'Logos runs the coding sessions that you start with this model.';
/** `vscode.lm` has no finish reason. Copilot ends the stream of a reply that is not whole with one of these errors. */
const EARLY_FINISHES = new Map<string, ModelReply['finish']>([
  ['Response too long.', 'length'],
  ['Response got filtered.', 'filtered'],
]);

export const nameOf = ({ vendor, id }: vscode.LanguageModelChat): string => `${vendor}/${id}`;

export async function answerWithEditorModel(
  request: EditorRequest,
  call: Call,
): Promise<z.input<typeof askEditorModel.output>> {
  const model = await findModel(request.model);
  const cancellation = new vscode.CancellationTokenSource();
  const { token } = cancellation;
  call.signal.throwIfAborted();
  call.signal.addEventListener('abort', () => cancellation.cancel());
  // A provider that ignores its token must not hold up Stop.
  const cancelled = new Promise<never>((_, reject) => {
    token.onCancellationRequested(() => reject(new LogosError('Cancelled', 'The request was cancelled.')));
  });
  try {
    const { parts, finish } = await Promise.race([reply(model, request, call, token), cancelled]);
    // `vscode.lm` reports no usage, so the model's tokenizer counts it.
    const count = async (content: unknown): Promise<number> => model.countTokens(textOf(content), token);
    const [input, output] = await Promise.race([Promise.all([count(request), count(parts)]), cancelled]);
    return { parts, finish, usage: { input, output }, contextWindow: model.maxInputTokens || undefined };
  } catch (error) {
    // The editor scales images down, and for one that it cannot decode it throws an event that has no message.
    if (messageOf(error) === '[object Object]' && request.prompt.some(hasImage)) {
      throw new LogosError('NoVision', 'The editor could not read an image.');
    }
    // Copilot's error for a quota that is used up has no code, only a name.
    const isFinal =
      (error instanceof vscode.LanguageModelError && error.code !== 'Unknown') ||
      (error instanceof Error && error.name === 'ChatQuotaExceeded');
    throw isFinal ? new LogosError('Refused', messageOf(error)) : error;
  } finally {
    cancellation.dispose();
  }
}

async function reply(
  model: vscode.LanguageModelChat,
  { prompt, tools }: EditorRequest,
  call: Call,
  token: vscode.CancellationToken,
): Promise<Pick<ModelReply, 'parts' | 'finish'>> {
  const parts: ModelPart[] = [];
  try {
    const response = await model.sendRequest(prompt.map(toMessage), { tools, justification: JUSTIFICATION }, token);
    for await (const part of response.stream) {
      const last = parts.at(-1);
      if (part instanceof vscode.LanguageModelToolCallPart) {
        parts.push({ type: 'call', providerId: part.callId, name: part.name, args: { ...part.input } });
      } else if (part instanceof vscode.LanguageModelTextPart) {
        if (last?.type === 'text') last.text += part.value;
        else parts.push({ type: 'text', text: part.value });
        call.progress(part.value, 'text');
      }
    }
    return { parts, finish: 'stop' };
  } catch (error) {
    const finish = EARLY_FINISHES.get(messageOf(error));
    if (!finish) throw error;
    return { parts, finish };
  }
}

/** `name` is VENDOR/ID, or just an id or a family. */
async function findModel(name: string): Promise<vscode.LanguageModelChat> {
  const deadline = Date.now() + MODEL_TIMEOUT_MS;
  for (;;) {
    const models = await vscode.lm.selectChatModels();
    const model =
      models.find((candidate) => nameOf(candidate) === name) ??
      models.find(({ id, family }) => id === name || family === name);
    if (model) return model;
    if (Date.now() >= deadline) {
      throw new LogosError('NoModel', `The editor has no model "${name}". Sign in, or run "Logos: Choose Model".`);
    }
    await modelsChanged(deadline - Date.now());
  }
}

function modelsChanged(timeoutMs: number): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      listener.dispose();
      resolve();
    };
    const timer = setTimeout(done, timeoutMs);
    const listener = vscode.lm.onDidChangeChatModels(done);
  });
}

/** `vscode.lm` has two roles. Instructions and results are the user's. */
function toMessage(message: EditorRequest['prompt'][number]): vscode.LanguageModelChatMessage {
  const { User, Assistant } = vscode.LanguageModelChatMessageRole;
  const content = message.role === 'system' ? message.content : message.content.map(toPart);
  return new vscode.LanguageModelChatMessage(message.role === 'assistant' ? Assistant : User, content);
}

function toPart(part: EditorPart): vscode.LanguageModelInputPart {
  switch (part.type) {
    case 'text':
      return new vscode.LanguageModelTextPart(part.text);
    case 'tool-call':
      return new vscode.LanguageModelToolCallPart(part.toolCallId, part.toolName, part.input);
    case 'tool-result':
      return new vscode.LanguageModelToolResultPart(part.toolCallId, [
        new vscode.LanguageModelTextPart(part.output.value),
      ]);
    case 'file':
      if (!vscode.LanguageModelDataPart) throw new LogosError('NoVision', 'This editor cannot show a model an image.');
      return vscode.LanguageModelDataPart.image(Buffer.from(part.data, 'base64'), part.mediaType);
  }
}

const isImage = (value: unknown): boolean => value instanceof Object && 'mediaType' in value && 'data' in value;

const hasImage = ({ content }: EditorRequest['prompt'][number]): boolean =>
  Array.isArray(content) && content.some(isImage);

const textOf = (content: unknown): string => JSON.stringify(content, (_, value) => (isImage(value) ? '' : value));
