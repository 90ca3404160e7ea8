/** Opens the versions of a shard in the diff editor, each beside the one before it. */
import * as vscode from 'vscode';
import { shardContent, shardHistory } from '../../tools/lib/contracts/shards';
import type { Host } from '../host';
import { fullTime } from '../ui';
import { dotted, oneLine } from '../wording';
import type { ShardRow } from './view';

const SCHEME = 'logos-shard';
const PAGE = 50;

/** The path only gives the editor a name and a language. Version -1 is the nothing before a shard was created. */
function uriOf(key: string, version: number): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${key.split('/').at(-1)}`, query: String(version), fragment: key });
}

export function registerShardHistory(host: Host): void {
  host.addDisposables(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      async provideTextDocumentContent({ fragment: key, query }) {
        const version = Number(query);
        return version < 0 ? '' : (await host.connectIfDown()).peer.request(shardContent, { key, version });
      },
    }),
  );
  host.command('logos.showShardChange', showChange);
  host.command('logos.showShardHistory', ({ shard }: ShardRow) => chooseVersion(host, shard.key, shard.version));
}

async function showChange(key: string, version: number): Promise<void> {
  const title = version === 0 ? `${key} (v0)` : `${key} (v${version - 1} ↔ v${version})`;
  await vscode.commands.executeCommand('vscode.diff', uriOf(key, version - 1), uriOf(key, version), title);
}

async function chooseVersion(host: Host, key: string, newest: number): Promise<void> {
  const { peer } = await host.connectIfDown();
  const versions = await peer.request(shardHistory, { key, version: newest, limit: PAGE });
  const items = versions.map(({ version, writer, rationale, at }) => ({
    version,
    label: `v${version}`,
    description: dotted(writer, fullTime(at)),
    detail: rationale && oneLine(rationale),
  }));
  const older = { version: newest - PAGE, label: 'Older versions…' };
  const chosen = await vscode.window.showQuickPick(older.version < 0 ? items : [...items, older], {
    title: `History of ${key}`,
    placeHolder: 'Choose a version to compare with the one before it',
    matchOnDescription: true,
    matchOnDetail: true,
  });
  if (chosen === older) await chooseVersion(host, key, older.version);
  else if (chosen) await showChange(key, chosen.version);
}
