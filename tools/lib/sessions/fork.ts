/** Branches a session at an entry. The original is only read, so even a damaged one can be forked above its damage. */
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import { makeFolder, syncFolder } from '../../../router/base/stored';
import { closingDrafts } from '../transcript/recovery';
import type { Workspace } from '../workspace/workspace';
import { existingSession, newHeader, newSessionId, sessionPaths } from './folder';
import { replayTranscript } from './load';

const WRITE_CHARACTERS = 1024 * 1024;

/** Returns the id of the new session. */
export async function forkSession(workspace: Workspace, session: string, seq: number): Promise<string> {
  const original = existingSession(workspace, session);
  const id = newSessionId();
  const fork = sessionPaths(workspace, id);
  const draft = `${fork.transcript}.tmp`;
  makeFolder(fork.folder);
  const fd = openSync(draft, 'w', 0o600);
  let text = '';
  const write = (line: string): void => {
    text += `${line}\n`;
    if (text.length < WRITE_CHARACTERS) return;
    writeFileSync(fd, text);
    text = '';
  };

  try {
    const header = { ...newHeader(workspace, id), forkedFrom: { session, seq } };
    const state = await replayTranscript(
      original.transcript,
      // The copied digests hold only under the format that they were made in.
      (entry, _state, _start, line) =>
        write(entry.type === 'session' ? JSON.stringify({ ...header, format: entry.format }) : line),
      seq,
    );
    if (state.seq !== seq) {
      throw new LogosError(
        'InvalidArguments',
        `Session ${session} has no entry ${seq}. Its entries run from 1 to ${state.seq}.`,
      );
    }
    const drafts = [
      ...closingDrafts(state),
      { type: 'settings', title: `${state.settings.title ?? session} (fork)`, archived: false, owns: [] },
    ];
    for (const [index, closing] of drafts.entries())
      write(JSON.stringify({ seq: seq + 1 + index, ...closing, at: Date.now() }));
    writeFileSync(fd, text);
    fsyncSync(fd);
    if (existsSync(original.blobs)) linkBlobs(original.blobs, fork.blobs);
  } catch (error) {
    closeSync(fd);
    rmSync(fork.folder, { recursive: true, force: true });
    throw error;
  }
  closeSync(fd);
  renameSync(draft, fork.transcript);
  syncFolder(fork.folder);
  return id;
}

/** A blob never changes, so both sessions can share its bytes, and either can be deleted. */
function linkBlobs(from: string, to: string): void {
  makeFolder(to);
  for (const name of readdirSync(from)) if (!name.endsWith('.tmp')) linkSync(join(from, name), join(to, name));
  syncFolder(to);
}
