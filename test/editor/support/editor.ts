/** The editor of a test file. Scripts, which cannot load vitest, use `Editor.open` themselves. */
import { join } from 'node:path';
import { afterAll, beforeEach } from 'vitest';
import { Sandbox } from '../../support/sandbox';
import { Editor, type EditorOptions } from './open-editor';

export { Editor, EMPTY } from './open-editor';

/** One editor for a whole test file: `const editor = await useEditor()`. A test that fails leaves a screenshot. */
export async function useEditor(options: EditorOptions = {}) {
  const box = await Sandbox.create({ runtime: join(process.env.LOGOS_INSTALLED, 'dist'), ...options });
  const editor = await Editor.open(box, options).catch(async (error) => {
    await box.dispose();
    throw error;
  });
  afterAll(() => box.dispose());
  beforeEach(() => editor.revive());
  beforeEach(({ task, onTestFailed }) =>
    onTestFailed(async () => void (await editor.screenshot(`failed ${task.name}`))),
  );
  return editor;
}
