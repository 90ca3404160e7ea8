/** Turns the lines of a transcript into its state, and names the first line that breaks a rule. */

import { refuseNewer } from '../../../router/base/stored';
import { DamagedLine, parseJson, parseLine } from '../../../router/journal/lines';
import { Entry, TRANSCRIPT_FORMAT } from './entries';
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
