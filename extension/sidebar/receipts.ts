/** The Receipts view: every claim that the bus has refused, with repeats grouped, and the ways to put it right. */
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import type { Dispose } from '../../router/base/signal';
import type { RejectionReceipt } from '../../router/protocol/events';
import type { Party } from '../../router/protocol/node';
import { supplies } from '../../router/protocol/table';
import { isAlive } from '../../router/supervisor/processes';
import { isMountNode } from '../../tools/lib/config/servers/names';
import type { Host } from '../host';
import { nodeName, serverFile } from '../names';
import { fullTime, hoverCard, shortTime, themeIcon } from '../ui';
import { dotted } from '../wording';
import type { DetailDocuments } from './details';
import { followEvents } from './event-feed';
import { REASONS, ReceiptFold, type ReceiptGroup } from './receipt-fold';
import { Tree, type TreeRow } from './tree';

type ReceiptRow = TreeRow & ReceiptGroup;

const HAND_OVER_TIMEOUT_MS = 3000;

const describeParty = (party: Party | null): string => (party ? `${party.id} (pid ${party.pid})` : 'none');

/** The id by which the supervisor knows the claimant now. A listing's id changes when it gains or loses its name. */
const serverId = ({ server, receipt }: ReceiptGroup): string => server?.id ?? receipt.claimant.id;

function factsOf({ receipt, times, firstAt, resolution, server }: ReceiptGroup): Record<string, string | undefined> {
  return {
    Capability: receipt.capability,
    Claimant: describeParty(receipt.claimant),
    'Declared in': server?.source,
    Holder: describeParty(receipt.holder),
    Reason: receipt.reason,
    Time: fullTime(receipt.at),
    Repeats: times > 1 ? `${times} times since ${fullTime(firstAt)}` : undefined,
    'Since then': resolution,
  };
}

function rowOf({ sessions, workspace }: Host, id: string, group: ReceiptGroup): ReceiptRow {
  const { receipt, resolution, server, waiting, times } = group;
  const { capability, claimant, holder, reason, message, at } = receipt;
  const name = server?.name || nodeName(capability, sessions.titleOf);
  const who = server ? serverFile(workspace.root, server) : nodeName(claimant.id, sessions.titleOf);
  // Each action is offered only where it can work.
  const contested = reason === 'conflict' && (!resolution || resolution === 'gave up the name');
  const traits = [
    'receipt',
    !resolution && reason,
    holder && (contested || !resolution) && 'held',
    contested && (server || (waiting && isAlive(claimant.pid))) && 'contested',
    (isMountNode(capability) ? server : isMountNode(claimant.id)) && resolution !== 'no longer listed' && 'mcp',
  ];
  return {
    ...group,
    id,
    label: times > 1 ? `${name} ×${times}` : name,
    description: dotted(resolution ?? REASONS[reason], who, shortTime(at)),
    iconPath: resolution ? themeIcon('check') : themeIcon('warning', 'problemsWarningIcon.foreground'),
    contextValue: traits.filter(Boolean).join(' '),
    command: { command: 'logos.showReceipt', title: 'Show Receipt', arguments: [group] },
    hover: () => hoverCard(`${who} was refused`, message, factsOf(group)),
  };
}

export function receiptsView(host: Host, details: DetailDocuments, capabilities: Tree): Tree {
  let fold = new ReceiptFold();
  const tree = new Tree(host, 'logos.receipts', () =>
    [...fold.groups].reverse().map(([id, group]) => rowOf(host, id, { ...group })),
  );

  let stop: Dispose | undefined;
  const follow = (): void => {
    stop ??= followEvents(host, {
      wants: (line) => fold.wants(line),
      reset: () => {
        fold = new ReceiptFold();
      },
      event: (event) => fold.add(event),
      caughtUp: tree.redraw,
    });
  };
  host.addDisposables(
    tree.whenShown(() => host.hasWorkspace && follow()),
    host.sessions.changed.on(tree.redraw),
    () => stop?.(),
  );

  const run = vscode.commands.executeCommand;
  host.command('logos.showReceipt', (group: ReceiptGroup) => {
    const { epoch, seq, message } = group.receipt;
    return details.show(`Receipt ${epoch}.${seq}`, { ...factsOf(group), Message: message });
  });
  host.rowCommand('logos.goToHolder', async ({ receipt }: ReceiptRow) => {
    if (!receipt.holder || !(await capabilities.reveal(receipt.holder.id))) {
      throw new LogosError('NoProvider', `${receipt.holder?.id} is no longer on the bus.`);
    }
  });
  host.rowCommand('logos.goToClaimantConfig', (row: ReceiptRow) => run('logos.revealMcpServer', serverId(row)));
  host.rowCommand('logos.allowClaimant', (row: ReceiptRow) => run('logos.allowMcpServer', serverId(row)));
  // A rival listing has no process that could wait for the name. It gets the name by being allowed.
  host.rowCommand('logos.handOver', (row: ReceiptRow) =>
    row.server ? run('logos.allowMcpServer', row.server.id) : handOver(host, row.receipt),
  );
  return tree;
}

async function handOver(host: Host, { capability, claimant }: RejectionReceipt): Promise<void> {
  const { peer } = await host.connectIfDown();
  const holder = supplies(peer.table).get(capability)?.node;
  if (!holder) throw new LogosError('NoProvider', `No one holds ${capability} now. Start ${claimant.id} again.`);
  const notWaiting = new LogosError(
    'NoProvider',
    `${claimant.id} is no longer waiting for the name. Stop ${holder.id}, and then start ${claimant.id} again.`,
  );
  if (!isAlive(claimant.pid)) throw notWaiting;
  const names = holder.provides.map(({ name }) => name).join(', ');
  const detail = `${holder.id} finishes its calls and leaves the bus, with all that it provides: ${names}.`;
  const message = `Hand ${capability} over to ${claimant.id}?`;
  if (!(await vscode.window.showWarningMessage(message, { modal: true, detail }, 'Hand Over'))) return;
  peer.dismiss(holder.id, claimant.id);
  const handedOver = (): boolean => supplies(peer.table).get(capability)?.node.id === claimant.id;
  if (!(await peer.changed.until(handedOver, { timeoutMs: HAND_OVER_TIMEOUT_MS }))) throw notWaiting;
}
