/** Keys by the name of their variable. They are held in memory only: here, and as a backup by the supervisor. */

import { LogosError, messageOf } from '../../router/base/errors';
import { Signal, within } from '../../router/base/signal';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { type Credentials, credentialsOf, isLoopback, type ResolvedEndpoint, secretsIn } from '../lib/config/endpoints';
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

  /** With a call, it waits for what is missing and throws if the call is cancelled. With none, it throws `NoKey`. */
  async credentials(endpoint: ResolvedEndpoint, call?: Call): Promise<Credentials> {
    const { name, baseUrl, keyNames, headerVariables } = endpoint;
    // The editor's proxy settings are restored with the keys, so a remote endpoint waits for them too.
    if (keyNames.length + headerVariables.length > 0 || !isLoopback(baseUrl)) await this.recalled;
    const missing = (): string | undefined =>
      (keyNames.some((variable) => this.get(variable)) ? undefined : keyNames[0]) ??
      headerVariables.find((variable) => !this.get(variable));
    if (missing() && call) await this.changed.until(() => !missing(), { abort: call.signal, timeoutMs: KEY_GRACE_MS });
    for (let variable = missing(); variable; variable = missing()) {
      const what = keyNames.includes(variable) ? 'no key for' : 'no value for a header of';
      const problem = `There is ${what} ${name}. Run "Logos: Choose Model" in the editor, or set ${variable} and run "logos up".`;
      if (!call) throw new LogosError('NoKey', problem);
      call.waiting(problem, true);
      await this.changed.until(() => missing() !== variable, { abort: call.signal });
      call.waiting('');
      call.signal.throwIfAborted();
    }
    return credentialsOf(endpoint, (variable) => this.get(variable));
  }

  /** Masks secrets in a provider's message, since some servers quote the key that they refuse. */
  redact(text: string, credentials?: Credentials): string {
    const held = [...this.held].flatMap(([name, key]) => (name === canonicalEnvName(EDITOR_PROXY.bypass) ? [] : key));
    return maskValues(text, [...held, ...(credentials ? secretsIn(credentials) : [])], '[key]');
  }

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
