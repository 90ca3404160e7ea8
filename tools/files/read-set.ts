/** What the author of some writes had been shown. It takes in their results, as the author's transcript will. */
import * as z from 'zod';
import type { Call } from '../../router/peer/call';
import { Author } from '../lib/contracts/files';
import type { Delivery, FileRead } from '../lib/transcript/read-set';

/** A read set can hold thousands of files, so its schema is compiled for the first write. */
const MaybeAuthor = z.lazy(() => z.compile(Author.optional()));

const byPath = (files: FileRead[]): Map<string, FileRead> => new Map(files.map((file) => [file.path, file]));

export class ReadSet {
  readonly seen: Map<string, FileRead>;
  readonly next: Map<string, FileRead>;
  readonly author: Omit<Author, 'seen' | 'next'>;

  private constructor(
    readonly session: string,
    { seen, next, ...author }: Author,
  ) {
    this.seen = byPath(seen);
    this.next = byPath(next);
    this.author = author;
  }

  /** A call from the person, through `logos call`, has none. */
  static of({ session, context }: Call): ReadSet | undefined {
    const author = session && MaybeAuthor.parse(context.readSet);
    return author && new ReadSet(session.id, author);
  }

  /** Whether the model or the person has said that some change does not matter. */
  get hasOverride(): boolean {
    return this.author.anyway || this.author.waived.length > 0;
  }

  note(delivered: Delivery[] = []): void {
    for (const { path, views, after, known = views } of delivered) {
      this.next.set(path, { path, views });
      if (after === 'edit') this.seen.set(path, { path, views: known });
    }
  }
}
