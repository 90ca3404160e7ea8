/** Compares what one session was shown with the files as they are now, unsaved changes in the editor included. */

import { resolve } from 'node:path';
import { hasCode, ignoring } from '../../router/base/errors';
import { blobSize, getBlobIfPresent, hashOf } from '../../router/journal/blobs';
import type { Peer } from '../../router/peer/peer';
import { unsavedBuffers, unsavedPaths } from '../lib/contracts/editor';
import { looksSecret } from '../lib/secrets/names';
import { textOf, viewOf } from '../lib/sessions/deliveries';
import { diffHead } from '../lib/text/lines';
import { contentKey, type FileRead, type View, wasReadAt } from '../lib/transcript/read-set';
import { keyOf } from '../lib/workspace/paths';
import { changeTimeOf, settledStamp } from '../lib/workspace/stamp';
import type { Workspace } from '../lib/workspace/workspace';
import { authorsSince } from './authors';
import { load } from './disk';
import { formatOf } from './format';
import { bufferText, shownText } from './text';
import { locate, type TextView, viewsAfterChange } from './views';

export interface ChangeSinceRead {
  path: string;
  by: string;
  /** Absent if the file is gone, or if its text cannot or may not be shown. */
  update?: { diff: string; excerpts: string; views(): View[] };
  gone: boolean;
}

const MAX_REMEMBERED = 50_000;
/** Older versions of a larger file are not read just to name their authors. */
export const MAX_TRACED_BYTES = 1024 * 1024;
const UNREADABLE = ['NotAFile', 'ENOTDIR', 'ELOOP', 'EACCES', 'EPERM', 'ENOENT'] as const;

/** The stamp of each file at which some views of it were found to hold. */
const verified = new Map<string, string>();

export class Comparison {
  private constructor(
    private readonly workspace: Workspace,
    private readonly peer: Peer,
    private readonly blobs: string,
    private readonly buffers: Map<string, string>,
  ) {}

  /** It may wait for an editor, so it is never made under the lock. */
  static async of(workspace: Workspace, peer: Peer, blobs: string, files: FileRead[]): Promise<Comparison> {
    const paths = unsavedPaths(peer).size > 0 ? files.map(({ path }) => resolve(workspace.root, path)) : [];
    return new Comparison(workspace, peer, blobs, await unsavedBuffers(peer, paths));
  }

  /** Leaves out a view whose text was lost. */
  open(views: View[]): TextView[] {
    return views.flatMap((view) => {
      const text = textOf(this.blobs, view);
      return text === undefined ? [] : [{ text, line: view.line, shown: view.shown }];
    });
  }

  keep(views: TextView[]): View[] {
    return views.map(({ text, line, shown }) => ({ ...viewOf(this.blobs, text, line), shown }));
  }

  holds({ path: key, views }: FileRead): boolean {
    const path = resolve(this.workspace.root, key);
    const stamp = this.buffers.has(path) ? undefined : settledStamp(path);
    if (stamp && wasReadAt(views, stamp)) return true;
    const claim = `${key}\0${views.map(contentKey).join('\0')}`;
    if (views.length === 0 || (stamp && verified.get(claim) === stamp)) return true;

    const text = this.textAt(path);
    const holds = text !== undefined && this.areIn(views, text);
    if (verified.size >= MAX_REMEMBERED) verified.clear();
    if (holds && stamp) verified.set(claim, stamp);
    return holds;
  }

  /** For a file whose views do not all hold. */
  changeIn({ path: key, views }: FileRead): ChangeSinceRead {
    const { workspace } = this;
    const path = resolve(workspace.root, key);
    const text = this.textAt(path);
    const by = this.buffers.has(path) ? 'the person, not yet saved' : this.authorsOf(key, views);
    const change = { path: key, by, gone: text === undefined };
    // The person approved reading a secret's old text only, and a path that has become a link now names an unjudged file.
    if (text === undefined || looksSecret(key) || keyOf(workspace.root, key) !== key) return change;
    const seen = this.open(views);
    if (seen.length < views.length) return change;

    const updated = viewsAfterChange(seen, text);
    return {
      ...change,
      update: {
        diff: updated.diff && diffHead(key, key) + updated.diff,
        excerpts: updated.excerpts,
        views: () => this.keep(updated.views),
      },
    };
  }

  /** Whether the views are true of this version of their file. */
  wasSeenAs({ path: key, views }: FileRead, bytes: Buffer): boolean {
    return this.areIn(views, shownText(bytes, formatOf(this.workspace, this.peer, resolve(this.workspace.root, key))));
  }

  private authorsOf(key: string, views: View[]): string {
    const path = resolve(this.workspace.root, key);
    const wasSeen = (blobs: string, hash: string | null): boolean => {
      if (hash === null) return false;
      const isSmall = (blobSize(blobs, hash) ?? Number.POSITIVE_INFINITY) <= MAX_TRACED_BYTES;
      const bytes = isSmall ? getBlobIfPresent(blobs, hash) : undefined;
      return !bytes || this.wasSeenAs({ path: key, views }, bytes);
    };
    const file = ignoring([...UNREADABLE, 'TooLarge'], () => load(path));
    const stamp = views.findLast((view) => view.stamp)?.stamp;
    return authorsSince(
      this.workspace,
      key,
      file ? hashOf(file.bytes) : null,
      stamp ? changeTimeOf(stamp) : undefined,
      wasSeen,
    );
  }

  private areIn(views: View[], text: string): boolean {
    const [only] = views;
    if (views.length === 1 && only?.blob && !only.line) return hashOf(text) === only.blob;
    return locate(this.open(views), text).filter(Boolean).length === views.length;
  }

  /** Undefined if there is no file to read. */
  private textAt(path: string): string | undefined {
    const buffer = this.buffers.get(path);
    const format = formatOf(this.workspace, this.peer, path);
    if (buffer !== undefined) return bufferText(buffer, format);
    try {
      const file = load(path);
      return file && shownText(file.bytes, format);
    } catch (error) {
      if (hasCode(error, 'TooLarge')) return '(too large to compare)\n';
      if (hasCode(error, ...UNREADABLE)) return undefined;
      throw error;
    }
  }
}
