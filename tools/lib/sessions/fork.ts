/** Branches a session at an entry. The original is only read, so even a damaged one can be forked above its damage. */

import { closeSync, fsyncSync, linkSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import { ifPresent, makeFolder, syncFolder } from '../../../router/base/stored';
import { blobFiles } from '../../../router/journal/blobs';
import { Mode, Settings } from '../transcript/entries';
import { titleOf } from '../transcript/fold';
import { closingDrafts } from '../transcript/recovery';
import type { SessionState } from '../transcript/state';
import type { Workspace } from '../workspace/workspace';
import { existingSession, newHeader, newSessionId, sessionPaths } from './folder';
import { replayTranscript } from './load';
import { findInTranscript, searchTranscript } from './search';

const WRITE_CHARACTERS = 1024 * 1024;
/** Any entry may name a blob, in fields that only its tool knows, so whatever looks like a hash counts. */
const HASH = /\b[0-9a-f]{64}\b/g;

/** Returns the id of the new session. */
export async function forkSession(workspace: Workspace, session: string, seq: number): Promise<string> {
  const original = existingSession(workspace, session);
  const id = newSessionId();
  const fork = sessionPaths(workspace, id);
  const draft = `${fork.transcript}.tmp`;
  makeFolder(fork.folder);
  const fd = openSync(draft, 'w', 0o600);
  const hashes = new Set<string>();
  let text = '';
  const write = (line: string): void => {
    for (const hash of line.match(HASH) ?? []) hashes.add(hash);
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
      { type: 'settings', ...forkSettings(state, await settingsNow(workspace, session)) },
    ];
    for (const [index, closing] of drafts.entries())
      write(JSON.stringify({ seq: seq + 1 + index, ...closing, at: Date.now() }));
    writeFileSync(fd, text);
    fsyncSync(fd);
    for (const hash of await imagesOfMessage(original.transcript, seq + 1)) hashes.add(hash);
    linkBlobs(original.blobs, fork.blobs, hashes);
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

/** It reads past damage, since a mode that was set below a damaged line is still the person's latest word. */
async function settingsNow(workspace: Workspace, session: string): Promise<Settings> {
  const settings: Settings = {};
  const { transcript } = existingSession(workspace, session);
  await searchTranscript(transcript, /"type":\s*"(settings|input)"/, new AbortController().signal, (entry) => {
    if (entry.type === 'settings') Object.assign(settings, Settings.parse(entry));
    if (entry.type === 'input') settings.title ??= titleOf(entry.text);
  });
  return settings;
}

/** Going back in a conversation never brings back rights that the person has taken away since. */
function forkSettings({ settings: then, header }: SessionState, now: Settings): Settings {
  // A sub-session may write only its own paths. Its fork has none, so it asks before every edit.
  const limits = [then.mode, now.mode, header?.parent && 'ask'];
  // `Mode` lists the modes from the fewest rights to the most.
  const mode = Mode.options.find((option) => limits.includes(option));
  // Settings come with the first message, so a fork from before it has none of its own.
  const { model, effort } = then.mode === undefined ? now : then;
  return { title: now.title ? `${now.title} (fork)` : undefined, mode, model, effort, archived: false, owns: [] };
}

/** A fork that ends just before a message is often made to send that message again, with its images. */
async function imagesOfMessage(transcript: string, seq: number): Promise<string[]> {
  const pattern = new RegExp(`"seq":\\s*${seq}\\b`);
  const entry = await findInTranscript(transcript, pattern, new AbortController().signal, (entry) =>
    entry.seq === seq ? entry : undefined,
  );
  return entry?.type === 'input' ? (entry.images ?? []).map(({ blob }) => blob) : [];
}

/** A blob never changes, so both sessions can share its bytes, and either can be deleted. */
function linkBlobs(from: string, to: string, hashes: Set<string>): void {
  makeFolder(to);
  // A cached copy may be dropped meanwhile, if the original is at work.
  for (const name of blobFiles(from, hashes)) ifPresent(() => linkSync(join(from, name), join(to, name)));
  syncFolder(to);
}
