/** The Shards view. It follows the service only while both are there to be seen. */
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { messageOf } from '../../router/base/errors';
import type { Peer } from '../../router/peer/peer';
import { livingNode } from '../../router/protocol/table';
import { SHARDS, type ShardSummary, watchShards } from '../../tools/lib/contracts/shards';
import { counted } from '../../tools/lib/display/format';
import type { Host } from '../host';
import { Tree, type TreeRow } from '../sidebar/tree';
import { fullTime, hoverCard, setContext } from '../ui';
import { dotted } from '../wording';

/** Agents can commit thousands of times a second. */
const PAUSE_MS = 250;
const RETRY_MS = 2000;

export type ShardRow = TreeRow & { shard: ShardSummary };

export function registerShardView(host: Host): void {
  let shards: ShardSummary[] = [];
  let wasRunning = false;
  let following: AbortController | undefined;
  const tree = new Tree(host, 'logos.shards', () => shards.map(rowOf));

  function show(list: ShardSummary[], problem?: string): void {
    shards = list.toSorted((a, b) => (a.key < b.key ? -1 : 1));
    tree.view.message = problem;
    tree.redraw();
  }

  async function follow(peer: Peer, signal: AbortSignal): Promise<void> {
    let after: string | undefined;
    while (!signal.aborted) {
      const found = await peer.request(watchShards, { after }, { signal }).catch(messageOf);
      if (signal.aborted) return;
      const failed = typeof found === 'string';
      if (failed) show(shards, found);
      else show(found.shards);
      after = failed ? undefined : found.revision;
      await sleep(failed ? RETRY_MS : PAUSE_MS);
    }
  }

  function updateSubscription(): void {
    const peer = host.bus?.peer;
    const running = peer?.router !== undefined ? livingNode(peer.table, SHARDS)?.presence === 'online' : false;
    if (running !== wasRunning) {
      wasRunning = running;
      setContext('shardsRunning', running);
      if (!running) show([]);
    }
    if (!peer || !running || !tree.view.visible) {
      following?.abort();
      following = undefined;
    } else if (!following) {
      following = new AbortController();
      void follow(peer, following.signal);
    }
  }

  host.addDisposables(
    host.connected.on(({ peer }) => {
      host.addDisposables(peer.changed.on(updateSubscription));
      updateSubscription();
    }),
    tree.view.onDidChangeVisibility(updateSubscription),
    () => following?.abort(),
  );
}

function rowOf(shard: ShardSummary): ShardRow {
  const { key, version, writer, owner, goal, conflicts, updatedAt } = shard;
  const contested = conflicts > 0 && counted(conflicts, 'conflict');
  return {
    id: key,
    shard,
    label: key,
    description: dotted(`v${version}`, contested, writer),
    iconPath: new vscode.ThemeIcon(owner === null ? 'note' : 'lock'),
    contextValue: 'shard',
    command: { command: 'logos.showShardChange', title: 'Show Latest Change', arguments: [key, version] },
    hover: () =>
      hoverCard(key, goal, {
        Version: version,
        'Last writer': writer ?? undefined,
        Owner: owner ?? undefined,
        Conflicts: conflicts,
        Updated: fullTime(updatedAt),
      }),
  };
}
