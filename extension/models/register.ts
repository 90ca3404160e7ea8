/** Models in the editor: choosing one, keeping keys, and serving the editor's own models to the bus. */
import * as vscode from 'vscode';
import { implement } from '../../router/peer/tool';
import { readConfigOrDefaults } from '../../tools/lib/config/config';
import { keyVariables } from '../../tools/lib/config/endpoints';
import { askEditorModel, EDITOR_PROXY, giveKeys } from '../../tools/lib/contracts/model';
import type { Host } from '../host';
import type { SessionArgument } from '../sessions/choose';
import { chooseModel } from './choose';
import { answerWithEditorModel } from './editor-models';

export function registerModels(host: Host): void {
  supplyKeys(host);
  host.provides.push(implement(askEditorModel, answerWithEditorModel));
  host.command('logos.chooseModel', (session: SessionArgument) =>
    chooseModel(host, (typeof session === 'string' ? session : session?.id) ?? host.sessions.active),
  );
}

/**
 * Hands the model client the keys in secret storage and the proxy settings, and every change to them. A key is stored
 * under the name of its environment variable.
 */
function supplyKeys(host: Host): void {
  const { secrets } = host.context;
  const names = (): string[] => keyVariables(readConfigOrDefaults(host.home).endpoints);

  host.keys = async () => {
    const stored = await Promise.all(names().map(async (name) => [name, await secrets.get(name)]));
    return { ...Object.fromEntries(stored.filter(([, key]) => key)), ...proxySettings() };
  };

  /** A key that is no longer stored gives way to the one in the environment, if there is one. */
  async function announce(name: string): Promise<void> {
    const { bus } = host;
    if (!bus?.peer.router || !names().includes(name)) return;
    await bus.peer.request(giveKeys, { [name]: (await secrets.get(name)) ?? bus.env[name] ?? '' });
  }

  host.addDisposables(
    // This fires in every window, so the bus of each open workspace hears of it.
    secrets.onDidChange(({ key }) => announce(key).catch(host.showError)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('http') && host.bus?.peer.router) host.bus.sendKeys().catch(host.showError);
    }),
  );
}

/** Only the person's own settings count: a workspace must not be able to redirect their keys. */
function proxySettings(): Record<string, string> {
  const http = vscode.workspace.getConfiguration('http');
  const own = <Value>(name: string): Value | undefined => http.inspect<Value>(name)?.globalValue;
  return {
    [EDITOR_PROXY.url]: own('proxySupport') === 'off' ? '' : (own<string>('proxy') ?? ''),
    [EDITOR_PROXY.bypass]: own<string[]>('noProxy')?.join(',') ?? '',
  };
}
