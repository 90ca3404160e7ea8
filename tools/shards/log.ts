/** What the store needs of a log. A `LogosError` from one is final; after any other error it is tried again. */
import type { LogEntry, LogPosition } from './entries';

export interface Log {
  /** Whether other services append to it too. */
  readonly shared: boolean;
  /** The place after the last entry that was read or appended. */
  readonly end: LogPosition;
  /** Names an entry in a message. */
  describe(place: LogPosition): string;
  entryAt(place: LogPosition): Promise<string | undefined>;
  /** Visits each entry from `from` on, in order. */
  read(from: LogPosition, visit: (text: string, place: LogPosition) => void): Promise<void>;
  /** Durably puts an entry at `end` and returns true, unless that place is taken. If it throws, the entry may be there. */
  append(entry: LogEntry): Promise<boolean>;
  /** Offers other services a checkpoint that ends with the entry at `place`. Like any cache, it may get lost. */
  shareCheckpoint?(content: Buffer, place: LogPosition): void;
  /** A checkpoint that some service has shared, if it ends after `place`. */
  sharedCheckpoint?(place: LogPosition): Promise<Buffer | undefined>;
  close(): void;
}

export interface LogListener {
  /** Another service has appended. */
  grew(): void;
  /** Why appends are held up, or null once they go on. */
  blocked(reason: string | null): void;
}
