/**
 * Finds the files that changed while a command ran. The baseline is on disk before the command starts, so another
 * process can finish the comparison. A failure here never costs a command its result.
 */
import { rmSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../../router/base/errors';
import { makeFolder, namesIn, readStored, writeStored } from '../../../router/base/stored';
import type { KeyChange } from '../../../router/protocol/anchor';
import { FILES_STORE } from '../../lib/contracts/files';
import type { ToolOutput } from '../../lib/transcript/output';
import { isUnicode, shownName } from '../../lib/workspace/file-names';
import { gitTimedOut } from '../../lib/workspace/git';
import { keyOf } from '../../lib/workspace/paths';
import { rootsOf, type Workspace } from '../../lib/workspace/workspace';
import { Baseline, captureBaseline } from './baseline';
import { compareRoot } from './compare';

const Baselines = z.object({ format: z.literal(1), roots: z.array(Baseline) });
const MAX_NAMED = 100;
const CLEANUP_DELAY_MS = 2000;
/**
 * Where git runs out of time, commands go unobserved for a while, so that not each of them waits for it. The first pause
 * is short, since a cold cache or a busy machine soon passes. It doubles with each further timeout.
 */
const BACKOFF_MS = { first: 2000, longest: 10 * 60_000 };
const UNOBSERVED = { details: { unobserved: true } };

export class Observer {
  private readonly baselines: string;
  private readonly copies: string;
  private cleanupTimer: NodeJS.Timeout | undefined;
  private working = 0;
  private pausedUntil = 0;
  private backoffMs = BACKOFF_MS.first;
  private latest: Baseline[] = [];

  constructor(private readonly workspace: Workspace) {
    this.baselines = join(workspace.stateDir, 'observed', 'surveys');
    this.copies = join(workspace.stateDir, 'observed', 'copies');
  }

  async before(job: string): Promise<void> {
    this.forget(job);
    if (Date.now() < this.pausedUntil) return;
    this.working++;
    try {
      makeFolder(this.copies);
      const { workspace, copies } = this;
      this.latest = await Promise.all(rootsOf(workspace).map((root) => captureBaseline(root, workspace.home, copies)));
      writeStored(join(this.baselines, job), { format: 1, roots: this.latest }, { cache: true });
      this.backoffMs = BACKOFF_MS.first;
    } catch (error) {
      this.failed(job, error);
    } finally {
      this.working--;
    }
  }

  async after(job: string, blobs: string, until: number): Promise<Pick<ToolOutput, 'observed' | 'details'>> {
    const { root, home } = this.workspace;
    this.working++;
    try {
      const roots = this.read(job);
      if (!roots) return UNOBSERVED;
      const changes = new Map<string, KeyChange>();
      const unrecorded: string[] = [];
      for (const baseline of roots) {
        const found = await compareRoot(baseline, { home, copies: this.copies, blobs, until });
        const keyFor = (path: string): string => {
          if (!isUnicode(path)) return shownName(posix.join(keyOf(root, baseline.root), path));
          return baseline.root === root ? path : keyOf(root, join(baseline.root, path));
        };
        for (const change of found.changes) changes.set(keyFor(change.key), { ...change, key: keyFor(change.key) });
        unrecorded.push(...found.unrecorded.slice(0, MAX_NAMED).map(keyFor));
      }
      return {
        observed: changes.size > 0 ? { store: FILES_STORE, changes: [...changes.values()] } : undefined,
        details: unrecorded.length > 0 ? { unrecorded } : undefined,
      };
    } catch (error) {
      this.failed(job, error);
      return UNOBSERVED;
    } finally {
      this.working--;
    }
  }

  forget(job: string): void {
    rmSync(join(this.baselines, job), { force: true });
  }

  /** Later calls do not postpone the timer, so a bus that is never idle is cleaned up too. */
  scheduleCleanup(): void {
    this.cleanupTimer ??= setTimeout(() => {
      this.cleanupTimer = undefined;
      if (this.working > 0) this.scheduleCleanup();
      else this.cleanUp();
    }, CLEANUP_DELAY_MS);
  }

  /** Removes the copies that neither an open baseline nor the latest one needs. */
  private cleanUp(): void {
    const open = namesIn(this.baselines).flatMap((job) => this.read(job) ?? []);
    const needed = new Set([...open, ...this.latest].flatMap(({ files }) => files.map(([, seen]) => seen?.copy)));
    for (const name of namesIn(this.copies)) {
      if (!needed.has(name)) rmSync(join(this.copies, name), { recursive: true, force: true });
    }
  }

  private failed(job: string, error: unknown): void {
    if (gitTimedOut(error)) {
      this.pausedUntil = Date.now() + this.backoffMs;
      this.backoffMs = Math.min(2 * this.backoffMs, BACKOFF_MS.longest);
    }
    console.error(`The changes of job ${job} are not known. ${messageOf(error)}`);
  }

  private read(job: string): Baseline[] | undefined {
    return readStored(join(this.baselines, job), Baselines, { cache: true })?.roots;
  }
}
