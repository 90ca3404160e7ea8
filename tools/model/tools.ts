/** Tool names and schemas in the form that every provider accepts. */
import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import { hashOf } from '../../router/journal/blobs';
import { TOOL_NAME } from '../../router/protocol/node';
import type { ToolSchema } from '../lib/transcript/messages';

/** A name on the bus may have dots or be too long, and a model may call one with any characters in it. */
export function wireName(name: string): string {
  if (TOOL_NAME.test(name)) return name;
  const stem = name.replace(/[^\w-]/g, '_').replace(/^(?![A-Za-z_])/, '_');
  return `${stem.slice(0, 57)}_${hashOf(name).slice(0, 6)}`;
}

export function toFunctionTool({ name, description, input }: ToolSchema): LanguageModelV3FunctionTool {
  const inputSchema = { type: 'object', properties: {}, ...input } as const;
  return { type: 'function', name: wireName(name), description, inputSchema };
}
