/** "Logos: Add MCP Server" lists a server in a file and starts it. Having typed it in is the person's consent. */
import { dirname, join } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import * as vscode from 'vscode';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { CONFIG_FORMAT, configPath } from '../../tools/lib/config/config';
import { editJsonc, readJsonc } from '../../tools/lib/config/jsonc';
import { mountId, nameKey } from '../../tools/lib/config/servers/names';
import { listMounts } from '../../tools/lib/contracts/mounts';
import type { Host } from '../host';
import { startingHere, startServer } from './servers';

const step = { title: 'Add MCP Server', ignoreFocusOut: true };

const isUrl = (text: string): boolean => /^https?:\/\//i.test(text);

/** "npx -y @scope/server-memory@2" and "https://mcp.linear.app/mcp" give "memory" and "linear". */
function suggestName(words: string[]): string {
  const [first = '', ...args] = words;
  const host = isUrl(first) && URL.canParse(first) ? new URL(first).hostname.split('.').at(-2) : undefined;
  const word = (args.find((arg) => /mcp|server/i.test(arg)) ?? first).split(/[\\/]/).at(-1) ?? '';
  const name = host ?? word.replace(/[@.].*$/, '').replace(/-?\b(mcp|server)\b-?/gi, '');
  return /^[A-Za-z][\w-]*$/.test(name) ? name : '';
}

export async function addServer(host: Host): Promise<void> {
  const { peer, workspace } = await host.connectIfDown();
  const typed = await vscode.window.showInputBox({
    ...step,
    prompt: 'The command that starts the server, or its URL',
    placeHolder: 'npx -y @modelcontextprotocol/server-memory',
    validateInput: (text) =>
      /^\s*\w+=/.test(text) ? 'Give only the command. Variables go under "env" in the file.' : '',
  });
  const words = parseArgsStringToArgv(typed ?? '');
  const [target, ...args] = words;
  if (!target) return;

  const taken = (await peer.request(listMounts, {})).map((mount) => nameKey(mount.name));
  const name = await vscode.window.showInputBox({
    ...step,
    prompt: 'A short name. Models see its tools as NAME__TOOL',
    value: suggestName(words),
    validateInput(text) {
      if (!/^[A-Za-z][\w-]{0,23}$/.test(text)) return 'Use up to 24 letters, digits, _ and -, beginning with a letter.';
      return taken.includes(nameKey(text)) ? 'Another server has this name.' : '';
    },
  });
  if (!name) return;

  const prompt = 'A bearer token, if the server needs one. It is kept in secret storage';
  const token = isUrl(target) ? await vscode.window.showInputBox({ ...step, prompt, password: true }) : '';
  if (token === undefined) return;

  const files = [
    { label: 'This workspace', key: 'servers', path: join(workspace.root, '.vscode', 'mcp.json') },
    { label: 'Every workspace', key: 'mcpServers', path: configPath(host.home), format: CONFIG_FORMAT },
  ].map((file) => ({ ...file, description: vscode.workspace.asRelativePath(file.path) }));
  const file = await vscode.window.showQuickPick(files, { ...step, placeHolder: 'Where to use it' });
  if (!file) return;

  const { path, key, format } = file;
  const listed = readJsonc(path, z.object({ [key]: z.record(z.string(), z.unknown()).optional() }), format)[key] ?? {};
  if (Object.hasOwn(listed, name)) throw new LogosError('Failed', `${path} lists ${name} already, as disabled.`);
  await vscode.workspace.fs.createDirectory(vscode.Uri.file(dirname(path)));
  const id = `${name}-token`;
  if (token && key === 'servers') {
    editJsonc(path, ['inputs', -1], { type: 'promptString', id, description: `The token of ${name}`, password: true });
  }
  const headers = token ? { Authorization: `Bearer \${input:${id}}` } : undefined;
  const entry = isUrl(target) ? { type: 'http', url: target, headers } : { type: 'stdio', command: target, args };
  startingHere.add(mountId(name));
  try {
    editJsonc(path, [key, name], entry);
    const mount = (await peer.request(listMounts, {})).find((it) => it.name === name && it.source === path);
    if (!mount) throw new LogosError('Failed', `${path} no longer lists ${name}.`);
    await startServer(host, mount, { [id]: token });
  } finally {
    startingHere.delete(mountId(name));
  }
}
