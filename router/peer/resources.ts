/** What a peer holds in order to provide tools: a listener, a call journal and the locks of its stores. */

import { LogosError } from '../base/errors';
import { lock } from '../base/lock';
import type { Dispose } from '../base/signal';
import { statePaths } from '../protocol/state-dir';
import { stateLost } from '../supervisor/processes';
import { hasToken, storeToken } from './access';
import { AtMostOnce } from './at-most-once';
import { CallJournal, callJournalId } from './call-journal';
import { listen } from './listener';
import type { Membership } from './membership';
import type { Provider } from './provider';
import type { Tool } from './tool';

export class ProviderResources {
  private readonly disposers: Dispose[] = [];

  constructor(
    private readonly stateDir: string,
    private readonly membership: Membership,
    private readonly provider: Provider,
    /** Told if the journal cannot be opened, or the state folder is lost. */
    private readonly failed: (cause: LogosError) => void,
  ) {}

  /** Sets up what these tools need, a listener and a journal, and puts them in the claim. */
  async prepare(tools: Tool[], ports?: number[]): Promise<void> {
    const { stateDir } = this;
    const { id } = this.membership.claim;
    this.provider.provide(tools);
    let { port, journal } = this.membership.claim;
    if (port === undefined && tools.length > 0) {
      const listener = await listen((link, caller) => this.provider.accept(link, caller), ports);
      this.disposers.push(listener.close, storeToken(stateDir, listener.port, listener.token));
      // A program that Logos did not start holds no lock there. It learns of a lost state folder when the router ends.
      const checkToken = (): void => {
        if (!this.membership.router && !hasToken(stateDir, listener.port)) this.failed(stateLost(stateDir));
      };
      this.disposers.push(this.membership.changed.on(checkToken));
      port = listener.port;
    }
    if (journal === undefined && tools.some((tool) => tool.journalled)) {
      const path = statePaths.calls(stateDir, id);
      journal = await callJournalId(path);
      this.provider.journal = { id: journal, opened: this.openJournal(path, journal) };
      this.provider.journal.opened.catch((error: LogosError) => this.failed(error));
    }
    const provides = [...this.provider.tools.values()].map((tool) => tool.capability);
    this.membership.claim = { ...this.membership.claim, provides, port, journal };
  }

  close(): void {
    for (const dispose of this.disposers) dispose();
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
