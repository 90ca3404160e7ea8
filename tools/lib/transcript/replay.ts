/** Turns the lines of a transcript into its state, and names the first line that breaks a rule. */

import { LogosError } from '../../../router/base/errors';
import { refuseNewer } from '../../../router/base/stored';
import { DamagedLine, parseJson, parseLine } from '../../../router/journal/lines';
import { hot } from '../../../router/protocol/hot';
import { type Draft, Entry, TRANSCRIPT_FORMAT } from './entries';
import { apply } from './fold';
import { violation } from './invariants';
import type { SessionState } from './state';

/** Checks one line and folds it into `state`. If it throws `Damage` or `NewerFormat`, `state` is unchanged. */
export function replayLine(state: SessionState, text: string, line: number): Entry {
  if (!state.header) refuseNewer('The transcript', parseJson(text), TRANSCRIPT_FORMAT);
  const entry = parseLine(Entry, text, line);
  const broken = violation(state, entry);
  if (broken) throw new DamagedLine(line, `${broken.invariant}: ${broken.problem}`);
  apply(state, entry);
  return entry;
}

/** Gives a draft its place after `state`, for the one process that writes the transcript. The caller applies it. */
export function nextEntry(state: SessionState, draft: Draft, at: number = Date.now()): Entry {
  const entry = hot(Entry).parse({ seq: state.seq + 1, at, ...draft });
  const broken = violation(state, entry);
  if (broken)
    throw new LogosError('Failed', `A "${entry.type}" entry would break ${broken.invariant}: ${broken.problem}.`);
  return entry;
}
