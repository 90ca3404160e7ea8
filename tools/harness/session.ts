/** A session as its harness holds it: the one writer of its transcript, and the state folded from it. */

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LogosError } from '../../router/base/errors';
import { Signal } from '../../router/base/signal';
import { DISK_FULL, DISK_FULL_RETRY_MS, isDiskFull } from '../../router/base/stored';
import { Journal } from '../../router/journal/journal';
import type { Peer } from '../../router/peer/peer';
import type { SessionRef } from '../../router/protocol/frames';
import type { Client } from '../lib/client/bus';
import { SentRequests } from '../lib/contracts/continuation';
import { existingSession, type SessionPaths } from '../lib/sessions/folder';
import { type LoadedSession, replaySession } from '../lib/sessions/load';
import { SNAPSHOT_EVERY_BYTES, type SnapshotMark, writeSnapshot } from '../lib/sessions/snapshot';
import type { Draft, Entry } from '../lib/transcript/entries';
import { apply } from '../lib/transcript/fold';
import { nextEntry } from '../lib/transcript/replay';
import type { Dispatched, SessionState } from '../lib/transcript/state';
import { type Status, statusOf } from '../lib/transcript/status';
import type { Workspace } from '../lib/workspace/workspace';

const MAX_REASON = 500;

interface Opened extends LoadedSession {
  journal: Journal<Entry>;
}

/** Takes the transcript's lock and replays it. A torn last line is set aside; any other damage is thrown. */
export async function openTranscript(
  workspace: Workspace,
  id: string,
  onBlocked: (reason: string | null) => void,
): Promise<Opened> {
  let loaded: LoadedSession | undefined;
  const replay = async (): Promise<LoadedSession['end']> => {
    loaded = await replaySession(workspace, id);
    return loaded.end;
  };
  const journal = await Journal.open<Entry>(existingSession(workspace, id).transcript, {
    replay,
    onBlocked,
    lockTimeoutMs: 5000,
  });
  if (!loaded) throw new LogosError('Failed', 'The transcript was opened without a replay.');
  return { ...loaded, journal };
}

/** Every call under way listens for Stop, and there can be many. */
function newStop(): AbortController {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  return stop;
}

export class Session {
  readonly state: SessionState;
  readonly paths: SessionPaths;
  readonly ref: SessionRef;
  readonly peer: Peer;
  readonly workspace: Workspace;
  /** Fires for each entry as it is applied, which is before it is durable. */
  readonly changed = new Signal();
  /** Fires when the person resumes the session while it is at work. */
  readonly resumed = new Signal();
  readonly requests = new SentRequests();
  private readonly journal: Journal<Entry>;
  private readonly waits = new Map<string, { reason: string; needsPerson: boolean }>();
  private readonly statuses = new WeakMap<Promise<void>, Status>();
  private stop = newStop();
  private checkpoint: SnapshotMark | undefined;
  private snapshotting: Promise<void> | undefined;
  private lastSettled: Dispatched | undefined;
  private published = '';

  constructor(
    readonly id: string,
    readonly client: Client,
    { state, journal, checkpoint }: Opened,
  ) {
    this.state = state;
    this.journal = journal;
    this.checkpoint = checkpoint;
    this.peer = client.peer;
    this.workspace = client.workspace;
    this.paths = existingSession(client.workspace, id);
    this.ref = { id, blobs: this.paths.blobs, root: this.workspace.root };
    if (state.turn?.stopping) this.stop.abort();
    this.snapshotIfDue(SNAPSHOT_EVERY_BYTES);
  }

  /** Fires when the person stops the turn. */
  get stopped(): AbortSignal {
    return this.stop.signal;
  }

  /** Applies an entry and queues it for the disk. Nothing may act on it until `synced` resolves. */
  record(draft: Draft): number {
    const { state } = this;
    const entry = nextEntry(state, draft);
    const synced = this.journal.append(entry);
    apply(state, entry);

    const settled = state.settled.slice(this.lastSettled ? state.settled.lastIndexOf(this.lastSettled) + 1 : 0);
    this.lastSettled = state.settled.at(-1);
    void synced.then(() => {
      for (const { journal, id } of settled) if (journal) this.peer.release(journal, [id]);
    });
    this.announce();

    if (state.turn?.stopping) this.stop.abort();
    else if (this.stop.signal.aborted) this.stop = newStop();
    if (entry.type === 'reply' || entry.type === 'result') this.snapshotIfDue(SNAPSHOT_EVERY_BYTES);
    this.changed.emit();
    return entry.seq;
  }

  synced(): Promise<void> {
    return this.journal.synced();
  }

  /** Stores something beside the transcript. While the disk is full it waits, as an entry does, until Stop. */
  async store<T>(write: () => T | Promise<T>): Promise<T> {
    for (let waited = false; ; waited = true) {
      try {
        const stored = await write();
        if (waited) this.peer.alarm(null);
        return stored;
      } catch (error) {
        const waits = isDiskFull(error) && !this.stopped.aborted;
        if (waits !== waited) this.peer.alarm(waits ? DISK_FULL : null);
        if (!waits) throw isDiskFull(error) ? new LogosError('Abandoned', 'The disk was full until Stop.') : error;
      }
      await sleep(DISK_FULL_RETRY_MS);
    }
  }

  /** Shows in the session's status what `work` is waiting for. An empty reason ends that wait. */
  waiting(work: string, reason: string, needsPerson = false): void {
    if ((this.waits.get(work)?.reason ?? '') === reason) return;
    if (reason) this.waits.set(work, { reason, needsPerson });
    else this.waits.delete(work);
    this.announce();
  }

  async close(): Promise<void> {
    await this.synced();
    await this.snapshotting;
    this.snapshotIfDue(SNAPSHOT_EVERY_BYTES / 16);
    await this.snapshotting;
    this.journal.close();
  }

  private status(): Status {
    const status = statusOf(this.state);
    const [wait] = this.waits.values();
    if (status.state !== 'running' || !wait) return { ...status, reason: status.reason?.slice(0, MAX_REASON) };
    return { state: 'waiting', ...wait, reason: wait.reason.slice(0, MAX_REASON) };
  }

  /** Publishes the status once its entries are synced. Of several entries in one sync, only the last one's is sent. */
  private announce(): void {
    const synced = this.synced();
    this.statuses.set(synced, this.status());
    void synced.then(() => this.publish(this.statuses.get(synced) ?? this.status()));
  }

  private publish(status: Status): void {
    const text = JSON.stringify(status);
    if (text !== this.published) this.peer.publish(status);
    this.published = text;
  }

  private snapshotIfDue(afterBytes: number): void {
    const { end } = this.journal;
    if (this.snapshotting || end.offset - (this.checkpoint?.end.offset ?? 0) < afterBytes) return;
    const state = structuredClone(this.state);
    this.snapshotting = this.synced().then(async () => {
      this.checkpoint = await writeSnapshot(this.paths, state, end, this.checkpoint);
      this.snapshotting = undefined;
    });
  }
}
