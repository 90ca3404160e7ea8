import { expect, test } from 'vitest';
import { ShardClient } from '../support/shards';
import { useEditor } from './support/editor';

const editor = await useEditor();
const { page, box } = editor;

const side = (name: string) => page.locator(`.monaco-diff-editor .editor.${name} .view-lines:not(.line-delete)`).last();
const textOf = async (name: string) => (await side(name).innerText()).replaceAll('\u00a0', ' ');

test('the Shards view starts the service, lists its shards through a kill, opens their history, and stops it', async () => {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await editor.openSidebar();
  for (const view of ['Capabilities', 'Broadcasts', 'Shards'])
    await editor.view(view).locator('.pane-header h3').click();
  const start = editor.view('Shards').getByRole('button', { name: 'Start the Shard Service' });
  await start.waitFor();
  await editor.screenshot('shards-stopped');
  await start.click();
  await editor.view('Shards').getByText('No shard exists yet').waitFor();
  await editor.screenshot('shards-empty');
  await editor.notification('The shard service is running').getByRole('button', { name: 'Copy URL' }).click();

  const url = (await box.logos('shards')).stdout.trim();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(url);
  const shards = new ShardClient(url);
  box.onDispose(() => shards.close());

  await shards.create('design/schema.sql', 'create table users (id int);\n', { goal_tag: 'The database' });
  await shards.create('budget', '100', { owner: 'finance' });
  await editor.row('Shards', 'budget').waitFor();
  await box.kill('shards');
  await box.logos('shards');

  const schema = (type: string) => `create table users (id ${type});\n`;
  await shards.commit('architect', 'design/schema.sql', 0, schema('bigint'), { rationale: 'Room to grow' });
  await shards.commit('reviewer', 'design/schema.sql', 0, 'stale');
  await shards.commit('reviewer', 'design/schema.sql', 1, schema('uuid'));
  await editor.row('Shards', /design\/schema\.sql.*v2 · 1 conflict · reviewer/).waitFor();

  const row = editor.row('Shards', 'design/schema.sql');
  await row.click();
  await expect.poll(() => textOf('modified')).toContain('id uuid');
  await editor.act(row, 'Show Shard History');
  await page.locator('.quick-input-list', { hasText: 'Room to grow' }).waitFor();
  await editor.screenshot('shards-history');
  await editor.pick('Room to grow');
  await page.locator('.tab.active', { hasText: 'v0 ↔ v1' }).waitFor();
  await expect.poll(() => textOf('modified')).toContain('id bigint');
  await expect.poll(() => textOf('original')).toContain('id int');
  await editor.screenshot('shards-diff');

  await editor.command('Logos: Stop Shard Service');
  await editor.view('Shards').getByRole('button', { name: 'Start the Shard Service' }).waitFor();
  await expect.poll(() => box.pid('shards')).toBeUndefined();
});
