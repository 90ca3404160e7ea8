/** Results of tools, between the form of MCP and the form of the bus. Pure. */
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { parseJson } from '../../router/journal/lines';
import { JsonObject } from '../../router/protocol/node';
import { IMAGE_TYPES } from '../lib/transcript/messages';
import type { ToolOutput } from '../lib/transcript/output';

const base64 = z.string().regex(/^[A-Za-z\d+/=\s]*$/);

const ContentBlock = z.discriminatedUnion('type', [
  z.looseObject({ type: z.literal('text'), text: z.string() }),
  z.looseObject({ type: z.enum(['image', 'audio']), data: base64, mimeType: z.string() }),
  z.looseObject({
    type: z.literal('resource_link'),
    name: z.string(),
    uri: z.string(),
    description: z.string().nullish(),
  }),
  z.looseObject({
    type: z.literal('resource'),
    resource: z.looseObject({
      uri: z.string(),
      text: z.string().nullish(),
      blob: base64.nullish(),
      mimeType: z.string().nullish(),
    }),
  }),
]);
type ContentBlock = z.infer<typeof ContentBlock>;

/** The call has had its effect by now, so a null or an odd part must not cost the rest of its result, as the SDK's schema would. */
export const McpResult = z.object({
  content: z
    .array(ContentBlock.catch({ type: 'text', text: '[A part in an unknown form, which cannot be shown]' }))
    .nullish(),
  structuredContent: z
    .unknown()
    .refine((value) => JsonObject.safeParse({ value }).success)
    .catch('[Data that is nested too deeply to be shown]')
    .optional(),
  isError: z.boolean().nullish(),
});
export type McpResult = z.infer<typeof McpResult>;

type InlineImage = NonNullable<ToolOutput['images']>[number];

function binary(data: string, mediaType: string): string | InlineImage {
  if (IMAGE_TYPES.has(mediaType)) return { data, mediaType };
  return `[${Buffer.byteLength(data, 'base64')} bytes of ${mediaType}, which cannot be shown]`;
}

function partsOf(block: ContentBlock): (string | InlineImage)[] {
  switch (block.type) {
    case 'text':
      return [block.text];
    case 'image':
    case 'audio':
      return [binary(block.data, block.mimeType)];
    case 'resource_link':
      return [`[Link to ${block.name}: ${block.uri}]${block.description ? ` ${block.description}` : ''}`];
    case 'resource': {
      const { uri, text, blob, mimeType } = block.resource;
      return [`[${uri}]`, text ?? binary(blob ?? '', mimeType ?? 'unknown type')];
    }
  }
}

export function fromMcpResult(result: McpResult): ToolOutput {
  const { structuredContent, isError } = result;
  const content = result.content ?? [];
  const parts = content.flatMap(partsOf);
  const texts = parts.filter((part) => typeof part === 'string');
  const images = parts.filter((part) => typeof part !== 'string');
  if (structuredContent != null && !repeats(structuredContent, content, texts))
    texts.push(JSON.stringify(structuredContent));
  return {
    text: texts.join('\n') || (images.length > 0 ? 'The result is an image.' : 'The tool returned nothing.'),
    ...(images.length > 0 && { images }),
    ...(isError && { isError }),
  };
}

/** Most servers say the same thing twice: as JSON in the text, or as the content wrapped in an object. */
function repeats(structured: NonNullable<unknown>, content: ContentBlock[], texts: string[]): boolean {
  const [only, ...others] = typeof structured === 'object' ? Object.values(structured) : [structured];
  const wraps = others.length === 0 && [content, ...texts].some((part) => isDeepStrictEqual(part, only));
  return wraps || texts.some((text) => isDeepStrictEqual(parseJson(text), structured));
}

export function toMcpResult({ text, images = [], isError }: ToolOutput): CallToolResult {
  const pictures = images.map(({ data, mediaType }) => ({ type: 'image' as const, data, mimeType: mediaType }));
  return { content: [{ type: 'text', text }, ...pictures], isError };
}
