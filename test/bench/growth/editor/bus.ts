/** The views of a crowded bus: Capabilities, Broadcasts, Receipts and Shards. */

import { named } from '../../../chaos/bus';
import { Panel } from '../../../editor/support/panel';
import { fillShards } from '../shards';
import { times } from '../subject';
import { Clicks, item, shows, tab, type View } from './window';

const capabilities: View = {
  of: 'tools',
  usual: 100,
  async prepare(editor, size) {
    const { box, page } = editor;
    const provides = times(size).map((index) => named(`tool_${index}`));
    return async (time, pass) => {
      const clicks = new Clicks(editor, time);
      const id = `crowd${pass}`;
      const row = editor.row('Capabilities', new RegExp(`^${id}.*${size.toLocaleString('en')} tools`));
      const joining = box.peer({ id, provides });
      await clicks.step('Capabilities, until their provider shows', () => joining, row);
      await clicks.step('Capabilities, expanding it', () => row.click(), editor.row('Capabilities', 'tool_0'));
      await clicks.command('Show Capability', item(editor, 'read'), 'Show Capability, its list');
      await clicks.narrow('tool_77');
      await clicks.enter('Show Capability', page.locator('.view-line', { hasText: /Capability:.tool_77/ }));
      await editor.act(editor.row('Capabilities', 'tool_0'), 'Call...');
      await shows(page.locator('.quick-input-widget', { hasText: 'Call tool_0' }));
      await clicks.enter('Call...', page.locator('.view-line', { hasText: /Result:.tool_0/ }));
      await new Panel(editor).closeAll();
      await (await joining).leave();
      await row.waitFor({ state: 'detached' });
    };
  },
};

const receipts: View = {
  of: 'receipts',
  usual: 50,
  async prepare(editor, size) {
    const { box } = editor;
    await box.peer({ id: 'holder', provides: [named('prize')] });
    return async (time, pass) => {
      const claim = (id: string) => box.peer({ id, provides: [named('prize')] }).catch(() => undefined);
      const claimAll = () =>
        Promise.all(times(size - 1).map((index) => claim(`rival${index}`))).then(() => claim(`last${pass}`));
      await new Clicks(editor, time).step(
        'Receipts, from the first claim until the last shows',
        claimAll,
        editor.row('Receipts', `last${pass}`),
      );
    };
  },
};

const broadcasts: View = {
  of: 'events',
  usual: 5000,
  passes: 1,
  async prepare(editor, size) {
    const { box, page } = editor;
    const peer = await box.peer({ id: 'busy' });
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const run = (count: number) => editor.row('Broadcasts', `${count.toLocaleString('en')} state changes`);
      const burst = async () => {
        for (const index of times(size)) peer.publish({ index: index || 'earliest' });
      };
      await clicks.step('Broadcasts, from the first event until the last shows', burst, run(size));
      const view = editor.view('Broadcasts');
      await clicks.step(
        'Pause Broadcasts',
        () => editor.act(view, 'Pause Broadcasts'),
        view.getByText('paused, 0 new'),
      );
      await box.peer({ id: 'meanwhile', role: 'tool' });
      await clicks.step(
        'Follow Broadcasts',
        () => editor.act(view, 'Follow Broadcasts'),
        editor.row('Broadcasts', 'meanwhile'),
      );
      await editor.act(view, 'Filter Broadcasts...');
      await shows(page.locator('.quick-input-widget', { hasText: 'all of these words' }));
      await editor.input.fill('earliest');
      await clicks.enter('Filter Broadcasts...', editor.row('Broadcasts', 'earliest'));
      await clicks.step(
        'Clear Broadcast Filter',
        () => editor.act(editor.view('Broadcasts'), 'Clear Broadcast Filter'),
        editor.row('Broadcasts', 'state changes'),
      );
      await clicks.command('Show Timeline', editor.webview.getByRole('region', { name: 'router' }));
      await clicks.command('Open Event Stream', tab(editor, 'events.jsonl'));
      await new Panel(editor).closeAll();
    };
  },
};

const shards: View = {
  of: 'shards',
  usual: 1000,
  passes: 1,
  async prepare(editor, size) {
    const client = await fillShards(editor.box, size);
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const row = editor.row('Shards', 'key0');
      await clicks.step(
        'Shards, opening the view',
        () => editor.view('Shards').locator('.pane-header h3').click(),
        row,
      );
      await clicks.step(
        'Shards, until a commit shows',
        () => client.commit('writer', 'key0', 0, 'New'),
        row.filter({ hasText: 'v1' }),
      );
      await clicks.step('Show Shard History', () => editor.act(row, 'Show Shard History'), item(editor, 'v1'));
      await clicks.enter('The diff of a version', tab(editor, 'v0 ↔ v1'));
      await clicks.step(
        'Shards, until a new one shows',
        () => client.create('a-new-one'),
        editor.row('Shards', 'a-new-one'),
      );
      await clicks.command(
        'Stop Shard Service',
        editor.view('Shards').getByRole('button', { name: 'Start the Shard Service' }),
      );
      await clicks.command('Start Shard Service and Get Its URL', row);
    };
  },
};

export const busViews = [capabilities, receipts, broadcasts, shards];
