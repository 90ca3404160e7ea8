/** Results of tools, between the form of MCP and the form of the bus. Pure. */
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { parseJson } from '../../router/journal/lines';
import { IMAGE_TYPES } from '../transcript/messages';
import type { ToolOutput } from '../transcript/output';

type Image = NonNullable<ToolOutput['images']>[number];

function binary(data: string, mediaType = 'unknown type'): string | Image {
  if (IMAGE_TYPES.has(mediaType)) return { data, mediaType };
  return `[${Buffer.byteLength(data, 'base64')} bytes of ${mediaType}, which cannot be shown]`;
}

function partsOf(block: ContentBlock): (string | Image)[] {
  switch (block.type) {
    case 'text':
      return [block.text];
    case 'image':
    case 'audio':
      return [binary(block.data, block.mimeType)];
    case 'resource_link':
      return [`[Link to ${block.name}: ${block.uri}]${block.description ? ` ${block.description}` : ''}`];
    case 'resource': {
      const { resource } = block;
      return [`[${resource.uri}]`, 'text' in resource ? resource.text : binary(resource.blob, resource.mimeType)];
    }
  }
}

export function fromMcpResult({ content, structuredContent, isError }: CallToolResult): ToolOutput {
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
