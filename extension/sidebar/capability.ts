/** What can be done with one capability: see it in full, and try it. */
import * as vscode from 'vscode';
import * as z from 'zod';
import { LogosError, toFailure } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { parseJson } from '../../router/journal/lines';
import type { Peer } from '../../router/peer/peer';
import { type Capability, JsonObject } from '../../router/protocol/node';
import { type BusNode, type Supply, supplies } from '../../router/protocol/table';
import type { Host } from '../host';
import { oneLine } from '../wording';
import type { DetailDocuments } from './details';

/** The title of a view passes whichever row has the focus. */
type CapabilityArgument = { capability?: string } | undefined;

const ObjectSchema = z.object({
  properties: z.record(z.string(), z.object({ type: z.unknown().optional() }).catch({})).catch({}),
  required: z.array(z.string()).catch([]),
});
const STATS_MS = 1000;
const BLANKS: Record<string, unknown> = { string: '', number: 0, integer: 0, boolean: false, array: [], object: {} };

/** Calls and latency since the provider started. One that is frozen, or has no listener of its own, tells none. */
export async function usageOf(peer: Peer, node: BusNode, name: string): Promise<Record<string, string>> {
  const stats = await within(peer.stats(node), { timeoutMs: STATS_MS }).catch(() => undefined);
  if (!stats) return { Calls: 'not reported' };
  const { calls = 0, failures = 0, totalMs = 0 } = stats[name] ?? {};
  if (calls === 0) return { Calls: 'none since its provider started' };
  return { Calls: `${calls}, of which ${failures} failed`, Latency: `${(totalMs / calls).toFixed(1)} ms on average` };
}

export function registerCapability(host: Host, details: DetailDocuments): void {
  /** The arguments last used, by capability. */
  const typed = new Map<string, string>();

  host.command('logos.showCapability', async (argument: CapabilityArgument) => {
    const { peer } = await host.connectIfDown();
    const supply = await choose(peer, argument);
    if (!supply) return;
    const { node, capability } = supply;
    await details.show(capability.name, {
      Capability: capability.name,
      Provider: `${node.id} (pid ${node.pid})`,
      Version: capability.version,
      Effect: capability.effect,
      ...(await usageOf(peer, node, capability.name)),
      Description: capability.description,
      Schema: capability.input,
    });
  });

  host.command('logos.callCapability', async (argument: CapabilityArgument) => {
    const { peer } = await host.connectIfDown();
    const capability = (await choose(peer, argument))?.capability;
    if (!capability) return;
    const { name, effect } = capability;
    const text = await vscode.window.showInputBox({
      title: `Call ${name}`,
      prompt: `Its arguments, as JSON.${effect === 'read' ? '' : ' The call is real, and no session can undo it.'}`,
      value: typed.get(name) ?? blankArguments(capability),
      ignoreFocusOut: true,
      validateInput: (value) => (JsonObject.safeParse(parseJson(value)).success ? undefined : 'Write a JSON object.'),
    });
    if (text === undefined) return;
    typed.set(name, text);
    await details.show(`Call to ${name}`, await tryCall(peer, name, parseJson(text)));
  });
}

async function choose({ table }: Peer, argument: CapabilityArgument): Promise<Supply | undefined> {
  if (argument?.capability) {
    const supply = supplies(table).get(argument.capability);
    if (!supply) throw new LogosError('NoProvider', `${argument.capability} is no longer on the bus.`);
    return supply;
  }
  const items = [...supplies(table).values()]
    .filter(({ capability }) => capability.kind === 'tool')
    .map((supply) => ({
      supply,
      label: supply.capability.name,
      description: `${supply.node.id} · ${supply.capability.effect}`,
      detail: oneLine(supply.capability.description),
    }));
  return (await vscode.window.showQuickPick(items, { placeHolder: 'Choose a tool' }))?.supply;
}

function blankArguments({ input }: Capability): string {
  const { properties, required } = ObjectSchema.parse(input);
  return JSON.stringify(
    Object.fromEntries(required.map((name) => [name, BLANKS[String(properties[name]?.type)] ?? null])),
  );
}

function tryCall(peer: Peer, name: string, args: unknown): Thenable<object> {
  const options = { location: vscode.ProgressLocation.Notification, title: `Calling ${name}`, cancellable: true };
  return vscode.window.withProgress(options, async (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    const start = performance.now();
    const outcome = await peer
      .call(name, args, { signal: cancel.signal, onWaiting: (message) => progress.report({ message }) })
      .then(
        (value) => ({ Result: value ?? null }),
        (error: unknown) => ({ Error: toFailure(error) }),
      );
    return { Capability: name, Arguments: args, Took: `${(performance.now() - start).toFixed(1)} ms`, ...outcome };
  });
}
