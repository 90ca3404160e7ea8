/** The values of a server's inputs. They are kept in the editor's secret storage, for one workspace and one file. */
import * as vscode from 'vscode';
import type { ServerInput } from '../../tools/lib/config/servers/entry';
import type { Mount } from '../../tools/lib/contracts/mounts';
import { quote } from '../../tools/lib/text/escape';
import type { Host } from '../host';
import { escapeNotification } from '../ui';

type InputValues = Record<string, string>;

const keyOf = (host: Host, { source }: Mount, id: string): string =>
  JSON.stringify(['mcp-input', host.workspace.root, source, id]);

/** Undefined if any is missing. */
export async function savedInputs(host: Host, mount: Mount): Promise<InputValues | undefined> {
  return collectInputs(mount, ({ id }) => host.context.secrets.get(keyOf(host, mount, id)));
}

/** Asks for each value that is not `given`, and saves them all. Undefined if the person backs out. */
export async function askInputs(host: Host, mount: Mount, given: InputValues = {}): Promise<InputValues | undefined> {
  const { secrets } = host.context;
  const values = await collectInputs(
    mount,
    async (input) => given[input.id] ?? ask(mount, input, await secrets.get(keyOf(host, mount, input.id))),
  );
  for (const [id, value] of Object.entries(values ?? {})) await secrets.store(keyOf(host, mount, id), value);
  return values;
}

async function collectInputs(
  mount: Mount,
  get: (input: ServerInput) => Thenable<string | undefined>,
): Promise<InputValues | undefined> {
  const values: InputValues = {};
  for (const input of mount.listing?.inputs ?? []) {
    const value = await get(input);
    if (value === undefined) return undefined;
    values[input.id] = value;
  }
  return values;
}

function ask({ name }: Mount, input: ServerInput, saved: string | undefined): Thenable<string | undefined> {
  const common = { title: `MCP server ${quote(name)}`, ignoreFocusOut: true };
  const prompt = escapeNotification(input.description ?? input.id);
  if (input.options) return vscode.window.showQuickPick(input.options, { ...common, placeHolder: prompt });
  return vscode.window.showInputBox({ ...common, prompt, password: input.password, value: saved ?? input.default });
}
