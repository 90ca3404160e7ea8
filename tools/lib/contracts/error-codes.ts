/** The error codes of the programs on the bus, and of the editor. They are stable: transcripts store them. */
import type {} from '../../../router/base/errors';

declare module '../../../router/base/errors' {
  interface ErrorCodes {
    setup: 'BadConfig' | 'Changed' | 'NoModel' | 'NoWorkspace' | 'Usage';
    sessions: 'Abandoned' | 'Busy' | 'Denied' | 'NotAsked' | 'NotHeld' | 'Stalled' | 'UnknownSession';
    files:
      | 'Ambiguous'
      | 'Binary'
      | 'Exists'
      | 'LegacyEncoding'
      | 'NoMatch'
      | 'NotAFile'
      | 'NotAFolder'
      | 'NotFound'
      | 'NotRead'
      | 'Owned'
      | 'Placeholder'
      | 'ReadOnly'
      | 'TooLarge'
      | 'Unreadable'
      | 'Unsaved';
    models: 'BadKey' | 'NoKey' | 'NoListing' | 'NoVision' | 'Refused' | 'Unreachable';
    shards: 'StoreUnavailable';
    mcp: 'Unanswered';
  }
}
