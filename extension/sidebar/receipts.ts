/** The Receipts view: every claim that the bus has refused, with repeats grouped, and the ways to put it right. */
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import type { Dispose } from '../../router/base/signal';
import type { RejectionReceipt } from '../../router/protocol/events';
import type { Party } from '../../router/protocol/node';
import { livingNode, supplies, type Table } from '../../router/protocol/table';
import { isAlive } from '../../router/supervisor/processes';
import { isMountNode } from '../../tools/lib/config/servers/names';
import type { Host } from '../host';
import { fullTime, hoverCard, shortTime, themeIcon } from '../ui';
import { dotted } from '../wording';
import type { DetailDocuments } from './details';
import { followEvents } from './event-feed';
import { Tree, type TreeRow } from './tree';

/** The latest of a run of equal refusals. */
interface Group {
  receipt: RejectionReceipt;
  times: number;
  firstAt: number;
}

type ReceiptRow = TreeRow & Group;

const KEPT = 500;
const ANSWER_MS = 3000;
const REASONS: Record<RejectionReceipt['reason'], string> = {
  conflict: 'name taken',
  version: 'wrong version',
  schema: 'bad schema',
  consent: 'needs consent',
};

const describeParty = (party: Party | null): string => (party ? `${party.id} (pid ${party.pid})` : 'none');

function factsOf({ receipt, times, firstAt }: Group): Record<string, string | undefined> {
  return {
    Capability: receipt.capability,
    Claimant: describeParty(receipt.claimant),
    Holder: describeParty(receipt.holder),
    Reason: receipt.reason,
    Time: fullTime(receipt.at),
    Repeats: times > 1 ? `${times} times since ${fullTime(firstAt)}` : undefined,
  };
}

/** How a refusal has since been put right, if it has. */
function settlementOf(table: Table, { reason, capability, claimant, holder }: RejectionReceipt): string | undefined {
  if (reason === 'consent' && livingNode(table, claimant.id)) return 'allowed';
  const holds = supplies(table).get(capability)?.node.id;
  return reason === 'conflict' && holds === claimant.id && holds !== holder?.id ? 'handed over' : undefined;
}

function rowOf(host: Host, id: string, group: Group): ReceiptRow {
  const { capability, claimant, holder, reason, message, at } = group.receipt;
  const settled = host.bus && settlementOf(host.bus.peer.table, group.receipt);
  const traits = [
    'receipt',
    !settled && reason,
    holder && 'held',
    reason === 'conflict' && !settled && 'contested',
    isMountNode(claimant.id) && 'mcp',
  ];
  return {
    ...group,
    id,
    label: group.times > 1 ? `${capability} ×${group.times}` : capability,
    description: dotted(claimant.id, settled ?? REASONS[reason], shortTime(at)),
    iconPath: settled ? themeIcon('check') : themeIcon('warning', 'problemsWarningIcon.foreground'),
    contextValue: traits.filter(Boolean).join(' '),
    command: { command: 'logos.showReceipt', title: 'Show Receipt', arguments: [group] },
    hover: () => hoverCard(`${claimant.id} was refused`, message, factsOf(group)),
  };
}

export function receiptsView(host: Host, details: DetailDocuments, capabilities: Tree): Tree {
  const groups = new Map<string, Group>();
  const tree = new Tree(host, 'logos.receipts', () =>
    [...groups].reverse().map(([id, group]) => rowOf(host, id, group)),
  );
  const add = (receipt: RejectionReceipt): void => {
    const id = JSON.stringify([receipt.capability, receipt.claimant.id, receipt.holder?.id, receipt.reason]);
    const { times = 0, firstAt = receipt.at } = groups.get(id) ?? {};
    groups.delete(id);
    groups.set(id, { receipt, times: times + 1, firstAt });
    const [oldest = ''] = groups.keys();
    if (groups.size > KEPT) groups.delete(oldest);
  };

  let stop: Dispose | undefined;
  const follow = (): void => {
    stop ??= followEvents(host, {
      wants: (line) => line.includes('"rejected"'),
      reset: () => groups.clear(),
      event: (event) => event.type === 'rejected' && add(event),
      caughtUp: tree.redraw,
    });
  };
  host.addDisposables(
    tree.whenShown(() => host.hasWorkspace && follow()),
    host.busChanged.on(tree.redraw),
    () => stop?.(),
  );

  host.command('logos.showReceipt', (group: Group) => {
    const { epoch, seq, message } = group.receipt;
    return details.show(`Receipt ${epoch}.${seq}`, { ...factsOf(group), Message: message });
  });
  host.rowCommand('logos.goToHolder', async ({ receipt }: ReceiptRow) => {
    if (!receipt.holder || !(await capabilities.reveal(receipt.holder.id))) {
      throw new LogosError('NoProvider', `${receipt.holder?.id} is no longer on the bus.`);
    }
  });
  host.rowCommand('logos.goToClaimantConfig', ({ receipt }: ReceiptRow) =>
    vscode.commands.executeCommand('logos.revealMcpServer', receipt.claimant.id),
  );
  host.rowCommand('logos.allowClaimant', ({ receipt }: ReceiptRow) =>
    vscode.commands.executeCommand('logos.allowMcpServer', receipt.claimant.id),
  );
  host.rowCommand('logos.handOver', ({ receipt }: ReceiptRow) => handOver(host, receipt));
  return tree;
}

async function handOver(host: Host, { capability, claimant, holder: then }: RejectionReceipt): Promise<void> {
  // An MCP server that was refused may have no process that waits for the name.
  if (isMountNode(claimant.id))
    return vscode.commands.executeCommand('logos.handOverToMcpServer', claimant.id, then?.id);
  const { peer } = await host.connect();
  const holder = supplies(peer.table).get(capability)?.node;
  if (!holder) throw new LogosError('NoProvider', `No one holds ${capability} now. Start ${claimant.id} again.`);
  const notWaiting = new LogosError(
    'NoProvider',
    `${claimant.id} is not waiting for the name. Stop ${holder.id}, and then start ${claimant.id} again.`,
  );
  if (!isAlive(claimant.pid)) throw notWaiting;
  const names = holder.provides.map(({ name }) => name).join(', ');
  const detail = `${holder.id} finishes its calls and leaves the bus, with all that it provides: ${names}.`;
  const message = `Hand ${capability} over to ${claimant.id}?`;
  if (!(await vscode.window.showWarningMessage(message, { modal: true, detail }, 'Hand Over'))) return;
  peer.dismiss(holder.id, claimant.id);
  const handedOver = (): boolean => supplies(peer.table).get(capability)?.node.id === claimant.id;
  if (!(await peer.changed.until(handedOver, { timeoutMs: ANSWER_MS }))) throw notWaiting;
}
