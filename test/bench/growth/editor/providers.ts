/** The commands on providers, MCP servers and receipts, for a provider with many tools. */
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { named } from '../../../chaos/bus';
import { Panel } from '../../../editor/support/panel';
import { eventually } from '../../../support/eventually';
import { times } from '../subject';
import { Clicks, item, shows, tab, type View } from './window';

const mcpServer: View = {
  of: 'tools of an MCP server',
  usual: 100,
  passes: 1,
  async prepare(editor, size) {
    const { box, dialog } = editor;
    const [command, ...args] = [process.execPath, resolve('test/bench/growth/many-tools.cjs'), String(size)];
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const panel = new Panel(editor);
      const row = (state = '') => editor.row('Capabilities', new RegExp(`^many${state}`));
      const ready = row(`ready.*${size.toLocaleString('en')} tools`);
      const choose = async (title: string) => {
        await clicks.command(title, item(editor, 'mcp.json'), `${title}, its list`);
        await clicks.narrow('many');
      };
      const turnOff = async () => {
        await choose('Turn Off MCP Server');
        await time('Turn Off MCP Server', async () => {
          await editor.input.press('Enter');
          await eventually(async () => !box.pid('mcp:many') && !(await ready.isVisible()));
        });
      };
      await editor.command('Logos: Add MCP Server');
      await editor.answer('The command that starts', `"${[command, ...args].join('" "')}"`);
      await editor.answer('A short name', 'many');
      await clicks.step('Add MCP Server', () => editor.pick('This workspace'), ready);

      const pid = box.pid('mcp:many');
      await clicks.action(row(), 'Restart', row(`ready.*pid (?!${pid}\\b)`));
      await clicks.action(row(), 'Show Log', tab(editor, '.log'));
      await clicks.action(row(), 'Stop Provider', row('stopped'));
      await clicks.action(row(), 'Start', ready);
      await clicks.step('Go to Config Line', () => editor.menu(row(), 'Go to Config Line'), tab(editor, 'mcp.json'));
      await panel.closeAll();
      await choose('Go to MCP Server');
      await clicks.enter('Go to MCP Server', tab(editor, 'mcp.json'));
      await panel.closeAll();
      await turnOff();
      await choose('Allow MCP Server');
      await editor.input.press('Enter');
      await shows(dialog);
      await clicks.step('Allow MCP Server', () => editor.press(dialog, 'Allow'), ready);
      await turnOff();

      box.write('.mcp.json', JSON.stringify({ mcpServers: { listed: { command, args } } }));
      const receipt = editor.row('Receipts', /listed.*needs consent/);
      await shows(receipt);
      await clicks.action(receipt, 'Go to Config Line', tab(editor, '.mcp.json'), 'Go to Config Line, of a receipt');
      await editor.act(receipt, 'Allow...');
      await shows(dialog);
      await clicks.step('Allow...', () => editor.press(dialog, 'Allow'), editor.row('Receipts', /listed.*allowed/));
      await panel.closeAll();
    };
  },
};

const contested: View = {
  of: 'names contested',
  usual: 100,
  passes: 1,
  async prepare(editor, size) {
    const { box, dialog } = editor;
    const provides = times(size).map((index) => named(`wanted${index}`));
    return async (time) => {
      const clicks = new Clicks(editor, time);
      await box.peer({ id: 'first', provides });
      const second = await box.peer({ id: 'second', provides, onConflict: 'wait' });
      const receipt = editor.row('Receipts', /wanted.*second/);
      await shows(receipt);
      await clicks.step(
        'A receipt, opened',
        () => receipt.click({ position: { x: 50, y: 9 } }),
        tab(editor, 'Receipt'),
      );
      const holder = editor.row('Capabilities', /^first/).and(editor.page.locator('[aria-selected=true]'));
      await clicks.action(receipt, 'Go to Holder', holder);
      await editor.act(receipt, 'Hand the Name Over...');
      await shows(dialog);
      const handedOver = receipt.filter({ hasText: 'handed over' });
      await clicks.step('Hand the Name Over...', () => editor.press(dialog, 'Hand Over'), handedOver);
      assert.equal(await (await box.bus()).peer.call('wanted7'), 'wanted7');
      await second.leave();
    };
  },
};

export const providers = [mcpServer, contested];
