import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { ledgerLines } from '../support/echo';
import { mounts, testServer, textOf } from '../support/mcp';
import { useEditor } from './support/editor';

const editor = await useEditor({ settings: { 'chat.disableAIFeatures': false } });
const { box, page } = editor;
const click = (within, name: string) => within.getByRole('button', { name, exact: true }).click();
const token = async () => JSON.parse(await textOf(box, 'tracker__env')).TOKEN;
await editor.openSidebar();
await editor.row('Capabilities', 'ready').waitFor();
afterEach(async () => {
  box.configure();
  for (const file of ['.vscode/mcp.json', '.mcp.json']) rmSync(join(box.root, file), { force: true });
  await mounts(box);
});

test("a workspace's server starts only after the person has seen its command, and its input is remembered", async () => {
  const entry = testServer(box);
  const servers = { tracker: { ...entry, env: { ...entry.env, TOKEN: `\${input:token}` } } };
  const inputs = [{ type: 'promptString', id: 'token', description: 'Tracker token', password: true }];
  const before = ledgerLines(box);
  box.write('.vscode/mcp.json', JSON.stringify({ inputs, servers }));
  await click(editor.notification('lists the MCP server tracker'), 'Review…');
  await editor.dialog.getByText(/Runs .*mcp-server\.cjs/).waitFor();
  await editor.screenshot('mcp consent');
  expect(ledgerLines(box)).toEqual(before);
  await click(editor.dialog, 'Allow');
  await editor.answer('Tracker token', 's3cret-value');
  await editor.notification('tracker is on the bus, with 7 tools').waitFor();
  expect(await token()).toBe('s3cret-value');

  await box.kill('supervisor');
  await box.kill('mcp:tracker');
  expect(await token()).toBe('s3cret-value');
});

test('Add MCP Server writes the listing and starts it with no further question, and it leads to its config line', async () => {
  const { command, args } = testServer(box, 'plain');
  box.write('.vscode/mcp.json', '// Ours.\n{ "servers": {} }');
  await editor.command('Logos: Add MCP Server');
  await editor.answer('The command that starts', `"${command}" "${args[0]}" plain "two words"`);
  await editor.answer('A short name', 'added');
  await editor.pick('This workspace');
  await editor.notification('added is on the bus').waitFor();
  expect(await textOf(box, 'added__say')).toBe('two words');
  expect(box.read('.vscode/mcp.json')).toMatch(/^\/\/ Ours\.[\s\S]*"added"/);
  expect(await editor.notification('lists the MCP server added').count()).toBe(0);

  await editor.command('Logos: Go to MCP Server');
  await editor.pick('added');
  const { line } = (await mounts(box)).find(({ name }) => name === 'added');
  expect(box.read('.vscode/mcp.json').split('\n')[line - 1]).toContain('"added"');
  await page.locator('.statusbar', { hasText: `Ln ${line},` }).waitFor();
});

test('the stderr of a server that crashes is one click away', async () => {
  box.configure({ mcpServers: { broken: testServer(box, 'crash') } });
  const notice = editor.notification('the database is on fire');
  await notice.waitFor();
  await editor.screenshot('mcp crash');
  await click(notice, 'Show Log');
  await page
    .locator('.view-line', { hasText: /database.is.on.fire/ })
    .first()
    .waitFor();
});

test("a rival listing's receipt leads to its config line, and hands it the name for good", async () => {
  box.configure({ mcpServers: { notes: testServer(box, 'plain', 'holder') } });
  await editor.row('Capabilities', /^notesready/).waitFor();
  box.write('.mcp.json', `\n\n${JSON.stringify({ mcpServers: { notes: testServer(box, 'plain', 'rival') } })}`);
  const receipt = editor.row('Receipts', /^notesname taken · \.mcp\.json/);
  await editor.act(receipt, 'Go to Config Line');
  await page.locator('.tab.active', { hasText: '.mcp.json' }).waitFor();
  await page.locator('.statusbar', { hasText: 'Ln 3,' }).waitFor();
  await editor.act(receipt, 'Hand the Name Over...');
  await editor.dialog.getByText(/rival/).waitFor();
  await click(editor.dialog, 'Allow');
  await expect.poll(() => textOf(box, 'notes__say')).toBe('rival');
  await editor.row('Receipts', /^noteshanded over/).waitFor();
  await editor.row('Receipts', /^notesgave up the name/).waitFor();
  expect(await editor.rows('Receipts', 'name taken').count()).toBe(0);

  await editor.act(editor.row('Capabilities', /^notesready/), 'Stop Provider');
  await editor.row('Capabilities', /^notesstopped/).waitFor();
  await editor.reload();
  await editor.row('Capabilities', /^notesstopped · \.mcp\.json/).waitFor();
  await editor.row('Receipts', /^noteshanded over/).waitFor();
  await editor.screenshot('mcp handed over');
});

test('New Tool writes a starter that works at once, and Run Tool swaps a change in', async () => {
  await editor.command('Logos: New Tool');
  await editor.answer('The name that models', 'count_words');
  await editor.notification('count_words is on the bus').waitFor();
  const { peer } = await box.bus();
  const count = () => peer.call('count_words', { text: 'one two' });
  expect(await count()).toEqual({ words: 2 });
  await editor.screenshot('mcp new tool');

  const path = '.logos/tools/count_words.cjs';
  box.write(path, box.read(path).replace('{ words:', '{ total:'));
  // The editor may not be watching so new a folder yet.
  await editor.command('File: Revert File');
  await page.locator('.view-line', { hasText: 'total:' }).waitFor();
  await editor.command('Logos: Run Tool');
  await expect.poll(count).toEqual({ total: 2 });
});

test("the editor's own chat can start the bus's server, and finds its tools", async () => {
  await editor.command('MCP: List Servers');
  await editor.pick(/^Logos/);
  await editor.pick('Start Server');
  // The Output view that opens with the start may show another channel, so the server's own is chosen once it runs.
  await editor.command('MCP: List Servers');
  await page.locator('.quick-input-list .monaco-list-row', { hasText: /^Logos.*Running/ }).waitFor();
  await editor.input.press('Escape');
  await editor.command('Output: Show Output Channels...');
  await editor.input.fill('MCP: Logos');
  await editor.pick('MCP: Logos');
  await page.locator('.view-line', { hasText: /Discovered.\d+.tools/ }).waitFor();
});
