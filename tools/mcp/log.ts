/** What a server writes to stderr goes to its node's log, with its secrets masked and within a bound. */
import { truncateSync } from 'node:fs';
import type { Readable, Stream } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { ignoring, messageOf } from '../../router/base/errors';
import { maskValues } from '../lib/secrets/mask';

const MAX_LOG_CHARACTERS = 4 * 1024 * 1024;
const MAX_LINE = 16 * 1024;
const QUOTED = 400;

export class ServerLog {
  /** The end of what the server wrote, on one line. */
  tail = '';
  private written = 0;
  private readonly secrets: string[];

  /** Output is masked as its lines come, so each line of a secret counts by itself. */
  constructor(
    secrets: string[],
    /** The file that this process's stderr is appended to. */
    private readonly path: string,
  ) {
    this.secrets = secrets.flatMap((secret) => secret.split(/\r?\n/));
  }

  mask(text: string): string {
    return maskValues(text, this.secrets, '***');
  }

  /** Takes whole lines, so that no secret is split between two chunks. */
  follow(stderr: Stream | Readable): void {
    const decoder = new TextDecoder();
    let held = '';
    const pass = (end: number): void => {
      const text = this.mask(stripVTControlCharacters(held.slice(0, end)));
      held = held.slice(end);
      if (!text.trim()) return;
      const words = text.slice(-8 * QUOTED).replace(/^\s+at .*$|^Node\.js v.*$/gm, '');
      this.tail = `${this.tail} ${words}`
        .replace(/[\s\p{C}]+/gu, ' ')
        .trim()
        .slice(-QUOTED);
      this.write(text.trimEnd());
    };
    stderr.on('data', (chunk: Uint8Array) => {
      held += decoder.decode(chunk, { stream: true });
      pass(held.length > MAX_LINE && !held.includes('\n') ? held.length : held.lastIndexOf('\n') + 1);
    });
    stderr.on('end', () => pass(held.length));
  }

  error(error: unknown): void {
    this.write(this.mask(messageOf(error)));
  }

  private write(text: string): void {
    this.written += text.length + 1;
    if (this.written > MAX_LOG_CHARACTERS) {
      // By its path, because Windows cannot truncate through a handle that only appends. A viewer may hold it there.
      ignoring(['ENOENT', 'EBUSY', 'EPERM'], () => truncateSync(this.path));
      this.written = text.length;
    }
    console.error('%s', text);
  }
}
