/** What a person does first or seldom: the model, the config, rules, the bus and the tour. */
import assert from 'node:assert/strict';
import { addRule, readRules } from '../../../../tools/lib/approval/rules';
import { stopBus } from '../../../../tools/lib/client/bus';
import { readConfig } from '../../../../tools/lib/config/config';
import { countTestRuns, sampleFolder } from '../../../../tools/lib/tour/project';
import { workspaceAt } from '../../../../tools/lib/workspace/workspace';
import { Panel } from '../../../editor/support/panel';
import { Workbench } from '../../../editor/support/workbench';
import { eventually } from '../../../support/eventually';
import { MockServer } from '../../../support/mock-providers';
import { times } from '../subject';
import { Clicks, item, shows, tab, type View } from './window';

const choices: View = {
  of: 'models, endpoints and rules',
  usual: 30,
  passes: 1,
  async prepare(editor, size) {
    const { box, page } = editor;
    const data = times(size).map((index) => ({ id: `coder-${index}-large` }));
    const server = await new MockServer(() => ({ status: 200, body: { data } })).start();
    box.onDispose(() => server.close());
    const endpoint = { api: 'openai-compatible', baseUrl: `${server.url}/v1` };
    box.configure({
      model: 'served0/coder',
      endpoints: Object.fromEntries(times(size).map((index) => [`served${index}`, endpoint])),
    });
    for (const index of times(size)) addRule(box.workspace, { tool: 'shell', rule: `make ${index} quietly` });
    return async (time) => {
      const clicks = new Clicks(editor, time);
      await new Panel(editor).closeAll();
      await clicks.command('Choose Model', item(editor, 'served0'), 'Choose Model, its providers');
      await clicks.step('Choose Model, its models', () => editor.pick('served0'), item(editor, /coder-\d+-large/));
      await clicks.narrow('coder-17-large');
      await editor.input.press('Enter');
      await shows(page.getByPlaceholder('How hard should the model think?'));
      await clicks.enter('Choose Model', editor.statusBar.getByText('use served0/coder-17-large'));
      assert.equal(readConfig(box.home).model, 'served0/coder-17-large');
      await clicks.command('Open Config', page.locator('.editor-instance .view-line', { hasText: 'served0' }));
      await new Panel(editor).closeAll();
      box.configure();

      await clicks.command('Remove Approval Rules', item(editor, 'quietly'), 'Remove Approval Rules, its list');
      await editor.pick('quietly');
      await time('Remove Approval Rules', async () => {
        await editor.press(page.locator('.quick-input-widget'), 'OK');
        await eventually(() => readRules(box.workspace).length === size - 1);
      });
    };
  },
};

const sizeless: View = {
  of: 'bus; these have no size',
  usual: 1,
  passes: 1,
  async prepare(editor) {
    const { box, page } = editor;
    const sample = sampleFolder(box.home);
    return async (time) => {
      const clicks = new Clicks(editor, time);
      await clicks.command("Add 'logos' to the Terminal's PATH", editor.notification('have the logos command'));
      await clicks.command('Show Extension Log', page.locator('.part.panel .view-line'));
      await editor.command('Logos: New Tool');
      const onBus = editor.notification('count_words is on the bus');
      await clicks.step('New Tool', () => editor.answer('The name that models', 'count_words'), onBus);
      await shows(tab(editor, 'count_words.cjs'));
      await editor.command('Notifications: Clear All Notifications');
      await clicks.command('Run Tool', onBus);
      await box.logos('down');
      await shows(editor.view('Capabilities').getByRole('button', { name: 'Start the Bus' }));
      await clicks.command('Start the Bus', editor.row('Capabilities', /^filesready/));

      const tour = await time('Take the Crash Tour, in its new window, until it stalls', async () => {
        const opened = page.context().waitForEvent('page');
        await editor.command('Logos: Take the Crash Tour');
        const window = new Workbench(await opened);
        box.onDispose(() => stopBus(workspaceAt(sample, box.home).stateDir));
        await window.notification('Now click Resume').waitFor();
        return window;
      });
      const resume = () => tour.press(tour.notification('Now click Resume'), 'Resume');
      await clicks.step('The rest of the tour', resume, tour.notification('runs.log counts 2'));
      assert.equal(countTestRuns(sample), 2);
      await tour.page.close();
    };
  },
};

export const setup = [choices, sizeless];
