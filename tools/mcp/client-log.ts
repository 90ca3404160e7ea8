/**
 * Keeps what an MCP client changes in a session of its own, where the person can review and undo it like any other.
 * The session appears with the first change. Its transcript is held only for the moment of an append.
 */
import { existsSync, rmSync } from 'node:fs';
import { Journal } from '../../router/journal/journal';
import { type Position, readLines, START } from '../../router/journal/lines';
import type { Outcome, SessionRef } from '../../router/protocol/frames';
import { type Capability, Traits } from '../../router/protocol/node';
import { isRunning } from '../../router/supervisor/processes';
import { harnessId } from '../lib/contracts/session';
import { createSession, newSessionId, type SessionPaths, sessionPaths } from '../lib/sessions/folder';
import type { Draft, Entry } from '../lib/transcript/entries';
import { apply } from '../lib/transcript/fold';
import { clip, type ToolOutput } from '../lib/transcript/output';
import { nextEntry, replayLine } from '../lib/transcript/replay';
import { initialState } from '../lib/transcript/state';
import type { Workspace } from '../lib/workspace/workspace';

/** Long enough for an undo of the session to finish. */
const LOCK_TIMEOUT_MS = 5000;
const MAX_RESULT_CHARACTERS = 2000;

interface Change {
  client: string;
  provider: string;
  tool: Capability;
  args: Record<string, unknown>;
  began: number;
  anchor: Outcome['anchor'];
  output: ToolOutput;
}

export class ClientLog {
  readonly session: SessionRef;
  private readonly paths: SessionPaths;
  private readonly state = initialState();
  private end: Position = START;
  private appending: Promise<unknown> = Promise.resolve();

  constructor(private readonly workspace: Workspace) {
    const id = newSessionId();
    this.paths = sessionPaths(workspace, id);
    this.session = { id, blobs: this.paths.blobs, root: workspace.root };
  }

  /** False once the person has deleted the session, or is working in it. The client then needs a new one. */
  get isUsable(): boolean {
    const { state, workspace, session, paths } = this;
    if (state.seq === 0) return true;
    return existsSync(paths.transcript) && !state.turn && !isRunning(workspace.stateDir, harnessId(session.id));
  }

  /** Resolves when the change is durable. A call that changed nothing leaves no entry. */
  async record(change: Change): Promise<void> {
    if (!(change.anchor ?? change.output.observed)?.changes.length) return;
    const append = (): Promise<void> => this.append(change);
    const appended = this.appending.then(append, append);
    this.appending = appended;
    await appended;
  }

  /** A client that only read leaves nothing behind. */
  close(): void {
    if (!existsSync(this.paths.transcript)) rmSync(this.paths.folder, { recursive: true, force: true });
  }

  private async append({ client, provider, tool, args, began, anchor, output }: Change): Promise<void> {
    const { state, session } = this;
    const { transcript } = this.paths;
    createSession(this.workspace, session.id);
    const replay = async (): Promise<Position> => {
      this.end = await readLines(transcript, (text, { line }) => replayLine(state, text, line), { from: this.end });
      return this.end;
    };
    const journal = await Journal.open<Entry>(transcript, { replay, lockTimeoutMs: LOCK_TIMEOUT_MS });
    const add = (draft: Draft, at?: number): void => {
      const entry = nextEntry(state, draft, at);
      void journal.append(entry);
      apply(state, entry);
    };
    try {
      const call = `c${state.lastCall + 1}`;
      const { text, isError, observed, details } = output;
      if (state.settings.title === undefined)
        add({ type: 'settings', title: `Changes by ${client.slice(0, 60)}, over MCP` }, began);
      add({ type: 'external', call: { id: call, name: tool.name, args, traits: Traits.parse(tool) } }, began);
      add({ type: 'dispatch', call, id: `${session.id}/${call}`, provider, journal: null, effect: tool.effect }, began);
      add({ type: 'result', call, text: clip(text, MAX_RESULT_CHARACTERS), isError, anchor, observed, details });
      await journal.synced();
    } finally {
      this.end = journal.end;
      journal.close();
    }
  }
}
