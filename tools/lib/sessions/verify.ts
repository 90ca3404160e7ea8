/** Checks a transcript or an event stream from its first line, trusting no cache. */
import { statSync } from 'node:fs';
import { DamagedLine, parseJson, readLines } from '../../../router/journal/lines';
import { replayEvent } from '../../../router/protocol/replay';
import { emptyTable } from '../../../router/protocol/table';
import { replayLine } from '../transcript/replay';
import { initialState } from '../transcript/state';

interface Verified {
  kind: 'transcript' | 'events';
  records: number;
  /** The calls that have no result yet. */
  pending: string[];
  tornBytes: number;
}

/** Throws `Damage` with the first line that fails. */
export async function verifyFile(path: string): Promise<Verified> {
  const state = initialState();
  const { size } = statSync(path);
  let table = emptyTable;
  let kind: Verified['kind'] | undefined;
  let records = 0;
  const end = await readLines(path, (text, { line }) => {
    kind ??= 'epoch' in Object(parseJson(text)) ? 'events' : 'transcript';
    if (kind === 'events') ({ table } = replayEvent(table, text, line));
    else replayLine(state, text, line);
    records++;
  });
  if (!kind) throw new DamagedLine(1, 'I1: the file has no entry');
  const pending = state.calls.filter(({ result }) => !result).map(({ id, name }) => `${id} (${name})`);
  return { kind, records, pending, tornBytes: Math.max(0, size - end.offset) };
}
