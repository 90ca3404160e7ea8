/** The editor in a large project: the tools that it gives a session, and the review of many changes. */
import assert from 'node:assert/strict';
import { Panel } from '../../../editor/support/panel';
import { Conversation } from '../conversation';
import { source } from '../files';
import { times } from '../subject';
import { Clicks, shows, tab, type View } from './window';

const changes: View = {
  of: 'files edited',
  usual: 50,
  passes: 1,
  async prepare(editor, size) {
    const { box, page, dialog } = editor;
    const paths = times(size).map((index) => `notes/${index}.txt`);
    for (const path of paths) box.write(path, source(20));
    const session = await Conversation.begin(box, undefined, 'Many edits');
    await session.calls(paths.map((path) => ['edit_file', { path, old_text: 'value7 ', new_text: 'seven ' }]));
    await session.calls(paths.map((path) => ['read_file', { path, limit: 1 }]));
    await session.end();
    const undo = () => editor.press(dialog, 'Undo');
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const title = editor.view('Changes').locator('.pane-header');
      const close = (view: string) =>
        time(`Close ${view}`, async () => {
          await editor.act(editor.view(view).locator('.pane-header'), `Close ${view}`);
          await editor.view(view).waitFor({ state: 'hidden' });
        });
      await clicks.onSession('Open Session', 'Many edits', new Panel(editor).rows('Done.'));
      await clicks.onSession('Show Read Set', 'Many edits', editor.row('Read Set', /0\.txt/));
      await close('Read Set');
      await clicks.onSession('Review Changes', 'Many edits', editor.row('Changes', `${size} files`));
      await shows(tab(editor, '0.txt (Before'));
      await clicks.step(
        'Open All Changes',
        () => editor.act(title, 'Open All Changes'),
        page.locator('.multiDiffEntry .view-line', { hasText: 'seven' }),
      );
      await new Panel(editor).closeAll();
      await clicks.step(
        'Revert File, its preview',
        () => editor.act(editor.row('Changes', /^0\.txt/), 'Revert File'),
        dialog,
      );
      await clicks.step('Revert File', undo, editor.row('Changes', `${size - 1} files`));
      await clicks.onSession(
        'Undo Changes',
        'Many edits',
        dialog.getByText(`${size - 1} files`),
        'Undo Changes, its preview',
      );
      await clicks.step('Undo Changes', undo, editor.view('Changes').getByText('No file differs'));
      assert.ok(paths.every((path) => box.read(path) === source(20)));
      await close('Changes');

      const command = await Conversation.begin(box, undefined, 'One command');
      await command.call('shell', { command: 'for f in notes/*; do echo >> $f; done; echo changed' }, /changed/);
      await command.end();
      await editor.menu(editor.row('Sessions', 'One command'), 'Review Changes');
      const observed = editor.row('Changes', /^0\.txt/);
      await editor.act(observed, 'Restore File');
      await time('Restore File', async () => {
        await editor.press(dialog, /^(Undo|Restore)/);
        await observed.waitFor({ state: 'hidden' });
      });
      assert.equal(box.read(paths[0]), source(20));
      await close('Changes');
    };
  },
};

const sources: View = {
  of: 'TypeScript files',
  usual: 100,
  async prepare(editor, size) {
    const { box } = editor;
    box.write('src/tsconfig.json', '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }');
    box.write('src/price.ts', 'export const price = (count: number) => count;\nexport const wrong: string = 1;\n');
    for (const index of times(size))
      box.write(`src/part${index}.ts`, "import { price } from './price';\nexport const total = price(3);\n");
    return async (time, pass) => {
      const session = await Conversation.begin(box);
      const use = (name: string, args: object, expected: RegExp) =>
        time(`\`${name}\``, () => session.call(name, args, expected));
      await use('diagnostics', { path: 'src/price.ts' }, /price\.ts:2:14: error/);
      await use('find_definition', { path: 'src/part7.ts', line: 2, symbol: 'price' }, /price\.ts:1:/);
      await use('find_references', { path: 'src/price.ts', line: 1, symbol: 'price' }, /part\d+\.ts:2:/);
      await time('`edit_file`, with the error that it caused', () =>
        session.call('edit_file', { path: `src/part${pass}.ts`, old_text: '3', new_text: "'3'" }, /not assignable/),
      );
      await session.end();

      const clicks = new Clicks(editor, time);
      const panel = new Panel(editor);
      await panel.closeAll();
      await clicks.command('New Session', panel.view.getByText('What should Logos do?'));
      await clicks.step(
        '`@` in the message box',
        () => panel.box.fill('@part77.'),
        panel.view.getByRole('option', { name: 'part77.ts' }),
      );
      await panel.box.fill('');
    };
  },
};

export const project = [changes, sources];
