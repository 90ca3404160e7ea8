/** Reads the servers that are listed for a workspace. A mistake in one listing leaves the others as they are. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { visit } from 'jsonc-parser';
import * as z from 'zod';
import { explain, hasCode, LogosError, messageOf } from '../../../router/base/errors';
import { hashOf } from '../../../router/journal/blobs';
import { CONFIG_FORMAT, configPath } from '../../lib/config/config';
import { readJsonc, readText } from '../../lib/config/jsonc';
import { type Choices, choicesPath } from '../../lib/config/servers/choices';
import { type Server, ServerEntry, ServerInput } from '../../lib/config/servers/entry';
import type { ListingLocation } from '../../lib/config/servers/wording';
import { rootsOf, type Workspace } from '../../lib/workspace/workspace';
import { fingerprint, scriptsOf } from './scripts';
import { inputsOf, normalize, type VariableScope } from './variables';

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_SERVERS = 200;

export interface Source {
  path: string;
  folder: string;
  /** The person wrote it for Logos, outside the workspace, so its servers need no consent. */
  trusted: boolean;
  /** The newest that is understood, if the file is Logos's own. */
  format?: number;
}

export interface Listing extends ListingLocation {
  trusted: boolean;
  /** Stands for the name and the entry. */
  entryDigest: string;
  /** Stands for all that consent covers: those, and the contents of `scripts`. */
  digest: string;
  scripts: string[];
  server: Server;
  inputs: ServerInput[];
}

interface InvalidListing extends ListingLocation {
  problem: string;
}

export interface Contents {
  listings: Listing[];
  invalid: InvalidListing[];
}

/** In their order of precedence. */
export function sourcesOf(workspace: Workspace, { editorFile }: Pick<Choices, 'editorFile'>): Source[] {
  const { root, home } = workspace;
  return [
    { path: configPath(home), folder: root, trusted: true, format: CONFIG_FORMAT },
    ...rootsOf(workspace).flatMap((folder) =>
      [join(folder, '.vscode', 'mcp.json'), join(folder, '.mcp.json')].map((path) => ({
        path,
        folder,
        trusted: false,
      })),
    ),
    ...(editorFile ? [{ path: editorFile, folder: root, trusted: false }] : []),
  ];
}

function listing(
  location: ListingLocation,
  entry: ServerEntry,
  from: VariableScope & { trusted: boolean; inputs: ServerInput[] },
): Listing {
  const server = normalize(entry, from);
  const inputs = inputsOf(server).map((id) => from.inputs.find((input) => input.id === id) ?? { id, password: true });
  const entryDigest = hashOf(JSON.stringify([location.name, server]));
  const scripts = from.trusted ? [] : scriptsOf(server, from.folder);
  const contents = scripts.map(fingerprint);
  const digest = contents.some(Boolean) ? hashOf(JSON.stringify([entryDigest, contents])) : entryDigest;
  return { ...location, trusted: from.trusted, entryDigest, digest, scripts, server, inputs };
}

export function mountedListings(workspace: Workspace, { mounted }: Pick<Choices, 'mounted'>): Listing[] {
  const from = { folder: workspace.root, bareVariables: false, trusted: true, inputs: [] };
  return mounted.map(({ name, entry }) => listing({ name, source: choicesPath(workspace), line: 1 }, entry, from));
}

const Servers = z
  .record(z.string(), z.unknown())
  .refine((servers) => Object.keys(servers).length <= MAX_SERVERS, `list at most ${MAX_SERVERS} servers`);

const McpFile = z
  .looseObject({
    servers: Servers.optional(),
    mcpServers: Servers.optional(),
    inputs: z.array(ServerInput).default([]),
  })
  .refine(
    (file) =>
      file.servers || file.mcpServers || !Object.values(file).some((value) => ServerEntry.safeParse(value).success),
    'put the servers inside "servers" or "mcpServers"',
  );

/** VS Code confines a local server that has this key. To ignore the key would run it with all of the person's rights. */
const Sandboxed = z.object({ command: z.string(), sandboxEnabled: z.unknown().refine(Boolean) });

const NO_SANDBOX =
  'It has "sandboxEnabled", and Logos cannot confine an MCP server. To let it run with your full rights, remove that key or add it with "logos mount".';

/** A cloned repository could link its file to a device or a pipe, which would never finish being read. */
function existsAsPlainFile(path: string): boolean {
  try {
    const stat = statSync(path);
    if (stat.isFile() && stat.size <= MAX_FILE_BYTES) return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return false;
    throw new LogosError('BadConfig', `${path} cannot be read: ${messageOf(error)}.`);
  }
  throw new LogosError('BadConfig', `${path} must be a plain file of at most 1 MiB.`);
}

/** The lines on which each name is listed, by `KEY/NAME`. */
function linesOf(text: string): Map<string, number[]> {
  const lines = new Map<string, number[]>();
  visit(text, {
    onObjectProperty(name, _offset, _length, line, _character, path) {
      const [parent, deeper] = path();
      if (deeper !== undefined) return;
      const key = `${parent}/${name}`;
      lines.set(key, [...(lines.get(key) ?? []), line + 1].slice(-2));
    },
  });
  return lines;
}

/** It throws if the file as a whole cannot be understood. */
export function readSource({ path, folder, trusted, format }: Source): Contents {
  const contents: Contents = { listings: [], invalid: [] };
  if (!existsAsPlainFile(path)) return contents;
  const file = readJsonc(path, McpFile, format);
  const lines = linesOf(readText(path) ?? '');
  for (const key of ['servers', 'mcpServers'] as const) {
    const from = { folder, trusted, bareVariables: key === 'mcpServers', inputs: file.inputs };
    for (const [name, value] of Object.entries(file[key] ?? {})) {
      const [line = 1, again] = lines.get(`${key}/${name}`) ?? [];
      const location = { name, source: path, line };
      const entry = ServerEntry.safeParse(value);
      if (again) contents.invalid.push({ ...location, problem: `It is listed again on line ${again}. Remove one.` });
      else if (!entry.success) contents.invalid.push({ ...location, problem: `${explain(entry.error)}. Correct it.` });
      else if (entry.data.disabled) continue;
      else if (Sandboxed.safeParse(value).success) contents.invalid.push({ ...location, problem: NO_SANDBOX });
      else contents.listings.push(listing(location, entry.data, from));
    }
  }
  return contents;
}
