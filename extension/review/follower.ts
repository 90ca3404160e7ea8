/** Keeps a session's changes current. After a pause it reads on from where it stopped. */
import { type Follower, follow } from '../../router/journal/follow';
import { parseLine, START } from '../../router/journal/lines';
import { existingSession } from '../../tools/lib/sessions/folder';
import { Entry } from '../../tools/lib/transcript/entries';
import type { Host } from '../host';
import { SessionChanges } from './changes';

export class ChangeFollower {
  readonly changes = new SessionChanges();
  private following: Follower | undefined;
  private position = START;
  private seq = 0;

  constructor(
    private readonly host: Host,
    readonly session: string,
    private readonly changed: () => void,
  ) {}

  /** Resolves once it has caught up. In a damaged transcript, it keeps what lies above the damage. */
  start(): Promise<void> {
    this.following ??= follow(existingSession(this.host.workspace, this.session).transcript, {
      from: this.position,
      visit: (text, { line }) => this.add(parseLine(Entry, text, line)),
      caughtUp: (end) => {
        this.position = end;
        this.changed();
      },
      failed: (error) => {
        this.host.log.warn(`The changes of session ${this.session} are listed only in part.`, error);
        this.changed();
      },
    });
    return this.following.refresh();
  }

  pause(): void {
    this.following?.stop();
    this.following = undefined;
  }

  /** A pause may fall inside a batch of lines, which is then read again. */
  private add(entry: Entry): void {
    if (entry.seq > this.seq) this.changes.add(entry);
    this.seq = Math.max(this.seq, entry.seq);
  }
}
