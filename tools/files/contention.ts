/** Publishes the files over which writes are refused again and again, so that the person can step in. */
import type { Peer } from '../../router/peer/peer';
import type { FilesState } from '../lib/contracts/files';

const REPEATED = 3;
/** A file is forgotten once no write has been refused over it for this long. */
const EXPIRY_MS = 5 * 60_000;
const MAX_LISTED = 20;

export class Contention {
  private readonly files = new Map<string, { refusals: number; sessions: Set<string>; expiry: NodeJS.Timeout }>();
  private published = '[]';

  constructor(private readonly joined: Promise<Peer>) {}

  note(session: string, paths: string[]): void {
    for (const path of paths) {
      const file = this.files.get(path) ?? {
        refusals: 0,
        sessions: new Set(),
        expiry: setTimeout(() => this.forget(path), EXPIRY_MS).unref(),
      };
      file.refusals++;
      file.sessions.add(session);
      file.expiry.refresh();
      this.files.set(path, file);
    }
    this.publish();
  }

  private forget(path: string): void {
    this.files.delete(path);
    this.publish();
  }

  private publish(): void {
    const contended: FilesState['contended'] = [...this.files]
      .filter(([, { refusals }]) => refusals >= REPEATED)
      .slice(-MAX_LISTED)
      .map(([path, { sessions }]) => ({ path, sessions: [...sessions].slice(-MAX_LISTED) }));
    const text = JSON.stringify(contended);
    if (text !== this.published) void this.joined.then((peer) => peer.publish({ contended }));
    this.published = text;
  }
}
