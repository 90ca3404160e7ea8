/** What a peer holds in order to provide tools: a listener, a call journal and the locks of its stores. */

import { LogosError } from '../base/errors';
import { lock } from '../base/lock';
import type { Dispose } from '../base/signal';
import { statePaths } from '../protocol/state-dir';
import { hasToken, storeToken } from './access';
import { AtMostOnce } from './at-most-once';
import { CallJournal, callJournalId } from './call-journal';
import { type Listener, listen } from './listener';
import type { Membership } from './membership';
import type { Provider } from './provider';
import type { Tool } from './tool';

export class ProviderResources {
  private listener: Listener | undefined;
  /** What lets go of the files in the state folder: the token, the journal and the locks. */
  private readonly disposers: Dispose[] = [];

  constructor(
    private readonly stateDir: string,
    private readonly membership: Membership,
    private readonly provider: Provider,
    /** Told if the journal cannot be opened. */
    private readonly failed: (cause: LogosError) => void,
  ) {}

  /** Sets up what these tools need, a listener and a journal, and puts them in the claim. */
  async prepare(tools: Tool[], ports?: number[]): Promise<void> {
    this.provider.provide(tools);
    if (!this.listener && tools.length > 0) {
      this.listener = await listen((link, caller) => this.provider.accept(link, caller), ports);
      this.disposers.push(storeToken(this.stateDir, this.listener.port, this.listener.token));
    }
    await this.ensureJournal();
    const provides = [...this.provider.tools.values()].map((tool) => tool.capability);
    this.membership.claim = { ...this.membership.claim, provides, port: this.listener?.port };
  }

  /**
   * An editor window or an SDK tool outlives its bus. If the state folder was deleted or replaced meanwhile, it stores
   * its token there again and opens the journal that is there now, before it joins the next bus.
   */
  async renewIfLost(): Promise<void> {
    const { stateDir, listener } = this;
    if (!listener || hasToken(stateDir, listener.port)) return;
    this.releaseFiles();
    this.provider.journal = undefined;
    this.disposers.push(storeToken(stateDir, listener.port, listener.token));
    await this.ensureJournal();
  }

  close(): void {
    this.listener?.close();
    this.releaseFiles();
  }

  private releaseFiles(): void {
    for (const dispose of this.disposers.splice(0)) dispose();
  }

  private async ensureJournal(): Promise<void> {
    const { membership, provider } = this;
    if (provider.journal || ![...provider.tools.values()].some((tool) => tool.journalled)) return;
    const path = statePaths.calls(this.stateDir, membership.claim.id);
    const journal = await callJournalId(path);
    provider.journal = { id: journal, opened: this.openJournal(path, journal) };
    provider.journal.opened.catch((error: LogosError) => this.failed(error));
    membership.claim = { ...membership.claim, journal };
  }

  /** Only the holder of an id may open its journal: a rival that is about to be refused must not touch it. */
  private async openJournal(path: string, id: string): Promise<AtMostOnce> {
    const { membership } = this;
    await membership.changed.until(() => membership.self || membership.closed);
    if (membership.closed) throw new LogosError('Unavailable', `${membership.claim.id} has closed.`);
    await this.lockStores();
    const journal = await CallJournal.open(path, id, (reason) => membership.raiseAlarm(reason));
    const once = new AtMostOnce(this.stateDir, journal, (name) => this.provider.tools.get(name));
    if (membership.closed) once.close();
    else {
      this.disposers.push(() => once.close());
      await once.finishAnchors(membership.claim);
    }
    return once;
  }

  /** A predecessor with another id has another journal, but may still be finishing calls on the same stores. */
  private async lockStores(): Promise<void> {
    const stores = new Set([...this.provider.tools.values()].flatMap(({ store }) => store ?? []));
    for (const store of [...stores].sort()) {
      const unlock = await lock(statePaths.storeLock(this.stateDir, store), Number.POSITIVE_INFINITY);
      if (this.membership.closed) unlock();
      else this.disposers.push(unlock);
    }
  }
}
