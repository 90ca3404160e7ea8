/** What a person calls the things that the bus knows by id: a session by its title, a server by its name and file. Pure. */
import { relative, sep } from 'node:path';
import { isMountNode } from '../tools/lib/config/servers/names';
import type { ListedServer } from '../tools/lib/contracts/mounts';
import { sessionOfNode } from '../tools/lib/contracts/session';
import { isInside } from '../tools/lib/workspace/paths';
import { oneLine } from './wording';

/** The nodes whose ids end in a random part, by the part before it. */
const CLIENTS = new Map([
  ['editor', 'editor window'],
  ['buffers', 'buffer watcher'],
  ['cli', 'logos command'],
]);
const SESSION_ID = /(?<![\w/\\-])(?:session:)?([0-9a-f]{10}(?:-c\d+-\d+)*)(?![\w/\\-])/g;
const TITLE_CHARACTERS = 40;

type Titles = (session: string) => string | undefined;

export function nodeName(id: string, titles: Titles, servers: ListedServer[] = []): string {
  const session = sessionOfNode(id);
  if (session) return titles(session) ?? 'deleted session';
  if (isMountNode(id)) return servers.find((server) => server.id === id)?.name || id.replace(/^mcp:|@[0-9a-f]+$/g, '');
  return (id.includes(':') && CLIENTS.get(id.slice(0, id.indexOf(':')))) || id;
}

/** The file that declares a server: from the workspace's root if it lies inside, and else the end of its path. */
export const serverFile = (root: string, { source }: ListedServer): string =>
  isInside(root, source) ? relative(root, source).replaceAll(sep, '/') : `…/${source.split(sep).slice(-2).join('/')}`;

/** Replaces the id of each known session in a text with its title. */
export const withTitles = (text: string, titles: Titles): string =>
  text.replace(SESSION_ID, (whole, id: string) => {
    const title = titles(id);
    return title ? `“${oneLine(title, TITLE_CHARACTERS)}”` : whole;
  });
