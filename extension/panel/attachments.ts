/** What can come with a message: files, selections and images. */

import { createReadStream } from 'node:fs';
import { basename, extname, relative, sep } from 'node:path';
import { buffer } from 'node:stream/consumers';
import fuzzysort from 'fuzzysort';
import * as vscode from 'vscode';
import type { MessageDraft } from '../../media/panel/messages';
import { LogosError, messageOf } from '../../router/base/errors';
import { putImage } from '../../router/journal/blobs';
import type { SessionRef } from '../../router/protocol/frames';
import type { Bus } from '../../tools/lib/client/bus';
import { type Mentioned, mentionedWords, resolveMentions } from '../../tools/lib/display/mentions';
import { MAX_IMAGE_BYTES } from '../../tools/lib/display/panel';
import { deliveryOf } from '../../tools/lib/sessions/deliveries';
import type { Attachment, EntryOf } from '../../tools/lib/transcript/entries';
import type { Image } from '../../tools/lib/transcript/messages';
import { IMAGE_TYPES } from '../../tools/lib/transcript/messages';
import { toOutput } from '../../tools/lib/transcript/output';
import type { Delivery } from '../../tools/lib/transcript/read-set';
import { isInside } from '../../tools/lib/workspace/paths';
import { filesUnder } from '../../tools/lib/workspace/ripgrep';
import type { Host } from '../host';

const BY_EXTENSION: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
};
const SUGGESTIONS = 8;

/** A path as the model names it: relative to the first root if it lies inside. */
function pathOf({ fsPath }: vscode.Uri): string {
  const root = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? '';
  return isInside(root, fsPath) ? relative(root, fsPath).replaceAll(sep, '/') : fsPath;
}

export async function storeImage(blobs: string, name: string, mediaType: string, bytes: Buffer): Promise<Image> {
  if (!IMAGE_TYPES.has(mediaType)) {
    throw new LogosError('InvalidArguments', `${name} is not a PNG, JPEG, GIF or WebP image.`);
  }
  if (bytes.length > MAX_IMAGE_BYTES) throw new LogosError('InvalidArguments', `${name} is larger than 20 MiB.`);
  return { blob: await putImage(blobs, bytes), mediaType, name };
}

export async function browse(blobs: string): Promise<Pick<MessageDraft, 'files' | 'images'>> {
  const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
  const picked = await vscode.window.showOpenDialog({ defaultUri, canSelectMany: true, openLabel: 'Attach' });
  const attached: Pick<MessageDraft, 'files' | 'images'> = { files: [], images: [] };
  for (const uri of picked ?? []) {
    const mediaType = BY_EXTENSION[extname(uri.fsPath).toLowerCase()];
    if (mediaType) {
      const bytes = await buffer(createReadStream(uri.fsPath, { end: MAX_IMAGE_BYTES }));
      attached.images.push(await storeImage(blobs, basename(uri.fsPath), mediaType, bytes));
    } else attached.files.push(pathOf(uri));
  }
  return attached;
}

/** The selections of an editor, or its file if nothing is selected. */
export function selectedIn({ document, selections }: vscode.TextEditor): Pick<MessageDraft, 'files' | 'attachments'> {
  const ranges: vscode.Range[] = selections.filter(({ isEmpty }) => !isEmpty);
  if (ranges.length === 0 && document.uri.scheme === 'file') return { files: [nameOf(document)], attachments: [] };
  if (ranges.length === 0) ranges.push(document.validateRange(new vscode.Range(0, 0, document.lineCount, 0)));
  return { files: [], attachments: ranges.map((range) => excerptOf(document, range)) };
}

/** A part of a document, from the start of its first line. */
export function excerptOf(document: vscode.TextDocument, range: vscode.Range): MessageDraft['attachments'][number] {
  const first = range.start.line + 1;
  const last = Math.max(first, range.end.line + (range.end.character > 0 ? 1 : 0));
  const label = `${nameOf(document)}:${first}${last > first ? `-${last}` : ''}`;
  const text = document.getText(range.with(range.start.with({ character: 0 })));
  const shows = document.uri.scheme === 'file' ? { path: document.uri.fsPath, line: first, text } : undefined;
  return { label, text: `<selection from="${label}">\n${text}\n</selection>`, shows };
}

export const nameOf = (document: vscode.TextDocument): string =>
  document.isUntitled ? document.fileName : pathOf(document.uri);

/** A sent message as a draft again. A file that its text mentions is left to that mention, and is read anew. */
export function draftOf({ text, attachments = [], images }: EntryOf<'input'>): Partial<MessageDraft> {
  const mentioned = resolveMentions(
    mentionedWords(text),
    attachments.map(({ label }) => label),
  );
  return {
    text,
    images,
    attachments: attachments.filter(({ label }) => !mentioned.some(({ path }) => path === label)),
  };
}

/** Files are read by the files tool, so they keep to its limits and join the read set as any other read does. */
export async function readAttached(
  { peer, workspace }: Bus,
  session: SessionRef,
  { files, attachments }: MessageDraft,
): Promise<{ attachments: Attachment[]; delivered: Delivery[] }> {
  const read = files.map(async (path) => {
    try {
      const { text, isError, delivered = [] } = toOutput(await peer.call('read_file', { path }, { session }));
      if (isError) throw new LogosError('Failed', text);
      return { label: path, text: `<file path="${path}">\n${text}\n</file>`, delivered };
    } catch (error) {
      throw new LogosError('Failed', `The message was not sent, as ${path} cannot be attached. ${messageOf(error)}`);
    }
  });
  const selected = attachments.map(async ({ label, text, shows }) => ({
    label,
    text,
    delivered: shows ? [await deliveryOf(workspace, session.id, shows.path, shows.text, shows.line)] : [],
  }));
  const all = await Promise.all([...read, ...selected]);
  return {
    attachments: all.map(({ label, text }) => ({ label, text })),
    delivered: all.flatMap(({ delivered }) => delivered),
  };
}

/** Suggests and resolves files for an `@`. They are listed once for each `@`, without what git ignores. */
export class Mentions {
  private listed: Promise<string[]> | undefined;

  constructor(private readonly host: Host) {}

  async suggest(query: string): Promise<string[]> {
    if (!query || !this.listed) this.listed = this.list();
    const paths = await this.listed;
    if (query) return fuzzysort.go(query, paths, { limit: SUGGESTIONS, threshold: 0 }).map(({ target }) => target);
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const open = tabs.flatMap(({ input }) => (input instanceof vscode.TabInputText ? pathOf(input.uri) : []));
    return [...new Set([...open.filter((path) => paths.includes(path)), ...paths.slice(0, SUGGESTIONS)])].slice(
      0,
      SUGGESTIONS,
    );
  }

  /** The files that these words name. With `fresh`, the files are listed anew. */
  async resolve(words: string[], fresh = false): Promise<Mentioned[]> {
    if (words.length === 0) return [];
    if (fresh || !this.listed) this.listed = this.list();
    return resolveMentions(words, await this.listed);
  }

  private list(): Promise<string[]> {
    const [, ...others] = vscode.workspace.workspaceFolders ?? [];
    return filesUnder({ root: this.host.workspace.root, paths: ['.', ...others.map(({ uri }) => uri.fsPath)] });
  }
}
