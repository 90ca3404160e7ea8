/** Keys by the name of their variable. They are held in memory only: here, and as a backup by the supervisor. */

import { messageOf } from '../../router/base/errors';
import { Signal, within } from '../../router/base/signal';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { canonicalEnvName } from '../lib/config/environment';
import { EDITOR_PROXY } from '../lib/contracts/model';
import { keepSecrets, recallSecrets, SUPERVISOR } from '../lib/contracts/supervisor';
import { maskValues } from '../lib/secrets/mask';

/** A client sends its keys when it sees this process come online, so a key that is missing may be on its way. */
const KEY_GRACE_MS = 1000;
/** How long a caller is held up for the backup. The exchange itself goes on until a supervisor answers. */
const BACKUP_TIMEOUT = { timeoutMs: 3000 };

export class Keys {
  /** Resolves once the keys have been restored from the supervisor's backup, or that has timed out. */
  readonly recalled: Promise<void>;
  /** A removed key stays as an empty one, so that a backup cannot bring it back. */
  private held = new Map<string, string>();
  private readonly changed = new Signal();
  private backedUp: Promise<void>;

  constructor(private readonly joining: Promise<Peer>) {
    this.backedUp = this.syncWithSupervisor();
    this.recalled = within(this.backedUp, BACKUP_TIMEOUT);
    void joining.then((peer) =>
      peer.onEvent((event) => void (event.type === 'online' && event.id === SUPERVISOR && this.backUp())),
    );
  }

  get(name: string): string | undefined {
    return this.held.get(canonicalEnvName(name)) || undefined;
  }

  /** Resolves once the keys would outlive this process. */
  async give(keys: Record<string, string>): Promise<void> {
    const changes = Object.entries(keys).filter(([name, key]) => this.held.get(canonicalEnvName(name)) !== key.trim());
    if (changes.length === 0) return;
    for (const [name, key] of changes) this.held.set(canonicalEnvName(name), key.trim());
    this.changed.emit();
    await within(this.backUp(), BACKUP_TIMEOUT);
  }

  /** The key in the first of these variables that has one. It waits for one, and throws if the call is cancelled. */
  async require(names: string[], endpoint: string, call: Call): Promise<string | undefined> {
    const find = (): string | undefined => names.map((name) => this.get(name)).find(Boolean);
    if (names.length === 0 || find()) return find();
    const abort = call.signal;
    if (!(await this.changed.until(find, { abort, timeoutMs: KEY_GRACE_MS }))) {
      const advice = `Run "Logos: Choose Model" in the editor, or set ${names[0]} and run "logos up".`;
      call.waiting(`There is no key for ${endpoint}. ${advice}`, true);
      await this.changed.until(find, { abort });
      call.waiting('');
    }
    abort.throwIfAborted();
    return find();
  }

  /** Masks keys in a provider's message, since some servers quote the key that they refuse. */
  readonly redact = (text: string): string => {
    const secrets = [...this.held].flatMap(([name, key]) =>
      key && name !== canonicalEnvName(EDITOR_PROXY.bypass) ? key : [],
    );
    return maskValues(text, secrets, '[key]');
  };

  private backUp(): Promise<void> {
    this.backedUp = this.backedUp.then(() => this.syncWithSupervisor());
    return this.backedUp;
  }

  /** If this fails, the next supervisor to come online gets the keys. */
  private async syncWithSupervisor(): Promise<void> {
    const peer = await this.joining;
    const options = { findTimeoutMs: Number.POSITIVE_INFINITY };
    try {
      const kept = await peer.request(recallSecrets, {}, options);
      this.held = new Map([...Object.entries(kept), ...this.held]);
      this.changed.emit();
      if (this.held.size > 0) await peer.request(keepSecrets, Object.fromEntries(this.held), options);
    } catch (error) {
      console.error(`The keys have no backup for now. ${messageOf(error)}`);
    }
  }
}
