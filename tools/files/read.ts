/** The read_file tool. It shows what the person sees, which may be an unsaved buffer, and records exactly what it showed. */

import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { type Tool, tool } from '../../router/peer/tool';
import { needs } from '../lib/calls/context';
import { unsavedBuffers } from '../lib/contracts/editor';
import { viewOf } from '../lib/sessions/deliveries';
import { afterLines, countLines, cutLine, linesOf } from '../lib/text/lines';
import { NOTEBOOK_NOTE } from '../lib/text/notebook';
import type { ToolOutput } from '../lib/transcript/output';
import { keyOf } from '../lib/workspace/paths';
import { settledStamp } from '../lib/workspace/stamp';
import { load, sizeText } from './disk';
import { NAME_THE_ENCODING, UNKNOWN } from './encoding';
import { type Format, formatOf } from './format';
import { noSuchFile, requireValidName } from './names';
import type { Services } from './services';
import { budgetOf } from './services';
import { bufferText, decode, shownText } from './text';
import { type TextView, withFinalNewline } from './views';

/** In base64 this is 5 MB, the most that Anthropic's API takes. */
const MAX_IMAGE_BYTES = 3.75 * 1024 * 1024;

/** The types that providers take, by their first bytes in hex. */
const IMAGES: [string, RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
];

const Input = z.object({
  path: z.string().min(1),
  offset: z.int().min(0).optional().describe('First line, from 1'),
  limit: z.int().min(1).optional().describe('Lines'),
});
type Input = z.infer<typeof Input>;

type TextOutput = ToolOutput & { seen: TextView };

export function readFile({ workspace, joined, store }: Services): Tool {
  return tool({
    name: 'read_file',
    aliases: ['read', 'view', 'view_file', 'open_file', 'view_image'],
    category: 'read',
    paths: ['path'],
    description: 'Read a text file, notebook or image. The number and tab before each line are not part of it.',
    effect: 'read',
    context: needs('budget'),
    input: Input,
    async run(input, call): Promise<ToolOutput> {
      const key = keyOf(workspace.root, requireValidName(workspace.root, input.path));
      const path = store.pathOf(key);
      const peer = await joined;
      const format = formatOf(workspace, peer, key);
      const buffer = (await unsavedBuffers(peer, [path])).get(path);
      const stamp = buffer === undefined ? settledStamp(path) : undefined;
      const file = buffer === undefined ? load(path) : undefined;
      if (buffer === undefined && !file) throw noSuchFile(workspace.root, key, 'list_files shows what there is.');
      const { seen, ...output } = file
        ? fromDisk(key, file.bytes, format, input, budgetOf(call))
        : excerpt(bufferText(buffer ?? '', format), input, budgetOf(call), [
            'This text has unsaved changes in the editor.',
          ]);
      const { session } = call;
      return {
        ...output,
        delivered: session && [{ path: key, views: [{ ...viewOf(session.blobs, seen.text, seen.line), stamp }] }],
      };
    },
  });
}

function fromDisk(key: string, bytes: Buffer, format: Format, input: Input, room: number): TextOutput {
  const [mediaType] = IMAGES.find(([, magic]) => magic.test(bytes.toString('hex', 0, 12))) ?? [];
  const file = mediaType ? undefined : decode(bytes, format);
  if (file) {
    const unknown = `This file is not UTF-8, and its encoding is not known. It is shown as Latin-1, so characters outside ASCII may be wrong. ${NAME_THE_ENCODING}`;
    return excerpt(
      file.text,
      input,
      room,
      file.json !== undefined ? [NOTEBOOK_NOTE] : file.encoding === UNKNOWN ? [unknown] : [],
    );
  }

  const seen = { text: shownText(bytes, format) };
  const about = `${key} is ${mediaType ? 'an image' : 'a binary file'} of ${sizeText(bytes.length)}`;
  if (!mediaType) return { seen, text: `${about}, which cannot be shown as text.` };
  if (bytes.length > MAX_IMAGE_BYTES)
    return { seen, text: `${about}, too large to show. Make a copy of at most 3.75 MB.` };
  return { seen, text: `${about}.`, images: [{ data: bytes.toString('base64'), mediaType }] };
}

function excerpt(text: string, { offset, limit }: Input, room: number, notes: string[]): TextOutput {
  const total = countLines(text);
  const first = offset || 1;
  if (first > Math.max(total, 1)) {
    throw new LogosError('InvalidArguments', `"offset" is ${first}, but the file ends at line ${total}.`);
  }
  const lines: string[] = [];
  let body = '';
  let cut = false;
  const start = afterLines(text, 0, first - 1);
  for (const line of linesOf(text.slice(start, start + room + 1)).slice(0, limit)) {
    const label = `${first + lines.length}\t`;
    const left = room - body.length - label.length;
    if (line.length > left && lines.length > 0) break;
    cut = line.length > left;
    lines.push(cut ? cutLine(line, left) : withFinalNewline(line));
    body += label + lines.at(-1);
    if (cut) break;
  }

  const last = first + lines.length - 1;
  const whole = lines.length === total && !cut;
  const remarks = [
    total === 0 && 'The file is empty.',
    cut && `Line ${last} is too long to show in full. A command can show the rest.`,
    !whole && `Lines ${first}-${last} of ${total}.`,
    last < total && `Go on with "offset": ${last + 1}.`,
    ...notes,
  ].filter(Boolean);
  return {
    text: remarks.length > 0 ? `${withFinalNewline(body)}[${remarks.join(' ')}]` : body,
    seen: whole ? { text } : { line: first, text: lines.join('') },
  };
}
