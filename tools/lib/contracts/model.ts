/** What the model client offers on the bus. */
import * as z from 'zod';
import { service } from '../../../router/peer/tool';
import { Price } from '../config/endpoints';
import { Effort, FailureKind, Finish, Message, ModelPart, ToolSchema, Usage } from '../transcript/messages';

export const ModelRequest = z.object({
  model: z.string(),
  effort: Effort,
  system: z.string(),
  tools: z.array(ToolSchema),
  messages: z.array(Message),
  /** The id of the caller's previous request. Its system prompt and tools are reused, and `messages` are added to its own. */
  continues: z.string().optional(),
});
export type ModelRequest = z.infer<typeof ModelRequest>;

const contextWindow = z.number().optional();

/** A failure is a value, so that it is journalled like a reply. The harness decides on retries, and records them. */
export const ModelAnswer = z.discriminatedUnion('type', [
  z.object({ type: z.literal('reply'), parts: z.array(ModelPart), finish: Finish, usage: Usage, contextWindow }),
  z.object({
    type: z.literal('failure'),
    kind: FailureKind,
    message: z.string(),
    retryAfterMs: z.number().optional(),
    tool: z.string().optional(),
    contextWindow,
  }),
]);
export type ModelAnswer = z.infer<typeof ModelAnswer>;
export type ModelReply = Extract<ModelAnswer, { type: 'reply' }>;
export type ModelFailure = Extract<ModelAnswer, { type: 'failure' }>;

/** Streams on the progress channels "text" and "reasoning". Images are read from the blobs of the call's session. */
export const askModel = service({
  name: 'model',
  description: 'Asks a model for its next reply.',
  callers: ['harness', 'observer'],
  costly: true,
  input: ModelRequest,
  output: ModelAnswer,
});

export const ListedModel = z.object({
  id: z.string(),
  title: z.string().optional(),
  contextWindow,
  price: Price.optional(),
});
export type ListedModel = z.infer<typeof ListedModel>;

/** Fails with `NoKey` if a key or a header's secret is missing, and otherwise as `listModels` does. */
export const listEndpointModels = service({
  name: 'model.list',
  description: 'Lists the models that an endpoint serves.',
  callers: ['observer'],
  input: z.object({ endpoint: z.string() }),
  output: z.array(ListedModel),
});

export const giveKeys = service({
  name: 'model.keys',
  description:
    'Takes keys by the name of their environment variable, and keeps them in memory. An empty one is removed.',
  callers: ['observer'],
  input: z.record(z.string(), z.string()),
  output: z.unknown(),
});

/** The editor's proxy settings travel with the keys, under these names, since a proxy's URL may hold a password. */
export const EDITOR_PROXY = { url: 'http.proxy', bypass: 'http.noProxy' } as const;

export const EditorProxy = z.object({ url: z.string().optional(), bypass: z.string().optional() });
export type EditorProxy = z.infer<typeof EditorProxy>;

export const editorProxy = service({
  name: 'model.proxy',
  description: "Tells the shell tool the editor's proxy settings, for fetching pages.",
  input: z.unknown(),
  output: EditorProxy,
});

const EditorPart = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('file'), mediaType: z.string(), data: z.string().describe('Base64.') }),
  z.object({
    type: z.literal('tool-call'),
    toolCallId: z.string(),
    toolName: z.string(),
    input: z.record(z.string(), z.unknown()),
  }),
  z.object({ type: z.literal('tool-result'), toolCallId: z.string(), output: z.object({ value: z.string() }) }),
]);
export type EditorPart = z.infer<typeof EditorPart>;

export const EditorRequest = z.object({
  /** VENDOR/ID. */
  model: z.string(),
  tools: z.array(z.object({ name: z.string(), description: z.string(), inputSchema: ToolSchema.shape.input })),
  prompt: z.array(
    z.union([
      z.object({ role: z.literal('system'), content: z.string() }),
      z.object({ role: z.enum(['user', 'assistant', 'tool']), content: z.array(EditorPart) }),
    ]),
  ),
});
export type EditorRequest = z.infer<typeof EditorRequest>;

/** Provided by an open editor window, for the model client. It streams on the progress channel "text". */
export const askEditorModel = service({
  name: 'editor.model',
  description: "Asks one of the editor's own models for its next reply.",
  callers: ['tool'],
  input: EditorRequest,
  output: z.object({ parts: z.array(ModelPart), finish: Finish.default('stop'), usage: Usage, contextWindow }),
});
