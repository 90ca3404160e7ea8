/** What can be done with a session from its transcript: open it, resume it, or fork it where a turn or the good part ends. */
import type { CodeLens } from 'vscode-languageserver';
import { sessionPaths } from '../../tools/lib/sessions/folder';
import { liveStatus } from '../../tools/lib/sessions/liveness';
import { canResume, statusOf } from '../../tools/lib/transcript/status';
import { realPath } from '../../tools/lib/workspace/paths';
import type { Workspace } from '../../tools/lib/workspace/workspace';
import { linesRange } from './checked-file';
import type { TranscriptIndex } from './transcript-index';

export function lensesOf(workspace: Workspace, path: string, index: TranscriptIndex, isDamaged: boolean): CodeLens[] {
  const { state, ends, latest } = index;
  const id = state.header?.id;
  // A copy, or a transcript of another folder, names no session of this window.
  if (!id || !latest || realPath(path) !== realPath(sessionPaths(workspace, id).transcript)) return [];
  const lens = (line: number, title: string, command: string, ...more: number[]): CodeLens => ({
    range: linesRange(line),
    command: { title, command, arguments: [id, ...more] },
  });
  const status = isDamaged ? 'damaged' : liveStatus(workspace, id, statusOf(state)).state;
  return [
    lens(0, `Open Session (${status})`, 'logos.openSession'),
    ...(canResume({ state: status })
      ? [...new Set([0, latest.line])].map((line) => lens(line, 'Resume', 'logos.resume'))
      : []),
    ...ends.filter((end) => end !== latest).map(({ line, seq }) => lens(line, 'Fork Here', 'logos.fork', seq)),
    lens(latest.line, isDamaged ? 'Fork from the Last Good Entry' : 'Fork Here', 'logos.fork', latest.seq),
  ];
}
