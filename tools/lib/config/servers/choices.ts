/** What the person has decided about MCP servers. It lies with the workspace's state, where no file of the workspace can set it. */
import { join } from 'node:path';
import * as z from 'zod';
import { readStored, writeStored } from '../../../../router/base/stored';
import type { Workspace } from '../../workspace/workspace';
import { ServerEntry } from './entry';

const Choices = z.object({
  format: z.literal(1),
  /** Allowed or declined, by the digest of a listing. A changed listing has another digest, so it is asked about again. */
  consent: z.record(z.string(), z.boolean()),
  /** Absent in a file of 0.2.0 or earlier, whose digests leave out the scripts that a listing runs. */
  coversScripts: z.literal(true).optional(),
  /** When several files use one name for different servers, the file that wins. Keyed by the node's id in lower case. */
  preferred: z.record(z.string(), z.string()),
  /** The servers of `logos mount`. */
  mounted: z.array(z.object({ name: z.string(), entry: ServerEntry })),
  /** The editor's own user-level mcp.json, which only the editor can locate. */
  editorFile: z.string().optional(),
});
export type Choices = z.infer<typeof Choices>;

export const choicesPath = ({ stateDir }: Workspace): string => join(stateDir, 'mounts.json');

export function readChoices(workspace: Workspace): Choices {
  return (
    readStored(choicesPath(workspace), Choices) ?? {
      format: 1,
      consent: {},
      coversScripts: true,
      preferred: {},
      mounted: [],
    }
  );
}

export function updateChoices(workspace: Workspace, change: (choices: Choices) => void): void {
  const choices = readChoices(workspace);
  const before = JSON.stringify(choices);
  change(choices);
  if (JSON.stringify(choices) !== before) writeStored(choicesPath(workspace), choices);
}
