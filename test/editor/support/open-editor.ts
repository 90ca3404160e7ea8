/** The packaged extension in a real editor, on a sandbox. */
import { join } from 'node:path';
import type { BrowserContext, Page } from 'playwright-core';
import type { Sandbox, SandboxOptions } from '../../support/sandbox';
import { type ServerOptions, startBrowser, startServer } from './server';
import { Workbench } from './workbench';

export interface EditorOptions extends SandboxOptions, ServerOptions {
  viewport?: { width: number; height: number };
  /** Runs before the editor starts. It may return what to open in place of the sandbox's folder. */
  prepare?: (box: Sandbox) => Target | undefined | Promise<Target | undefined>;
}

type Target = { folder: string } | { workspace: string } | { ew: 'true' };

/** A window with no folder. */
export const EMPTY: Target = { ew: 'true' };

export class Editor extends Workbench {
  private constructor(
    page: Page,
    readonly box: Sandbox,
    public server: Awaited<ReturnType<typeof startServer>>,
    private readonly start: () => ReturnType<typeof startServer>,
    private readonly target: Target,
  ) {
    super(page);
  }

  /** The editor ends when its sandbox is disposed of. */
  static async open(box: Sandbox, options: EditorOptions = {}) {
    const { viewport = { width: 1400, height: 900 }, extensions = [] } = options;
    const target = (await options.prepare?.(box)) ?? { folder: box.root };
    const start = () => {
      const started = startServer(join(box.folder, 'editor'), box.env, {
        ...options,
        extensions: [process.env.LOGOS_INSTALLED, ...extensions],
      });
      box.onDispose(async () => (await started).kill());
      return started;
    };
    const starting = start();
    const browser = await startBrowser();
    box.onDispose(() => browser.close());
    const context = await browser.newContext({ viewport, permissions: ['clipboard-read', 'clipboard-write'] });
    context.setDefaultTimeout(60_000);
    const server = await starting;
    const editor = new Editor(await openPage(context, server.address, target), box, server, start, target);
    await editor.ready();
    return editor;
  }

  /** Starts the editor again on its profile, if a test has killed it. */
  async revive() {
    if (this.server.isAlive()) return;
    this.server = await this.start();
    await this.page.goto(`${this.server.address}?${new URLSearchParams(this.target)}`);
    await this.ready();
  }

  /** A further window of the same editor. */
  async newWindow(target: Target = { folder: this.box.root }) {
    const window = new Workbench(await openPage(this.page.context(), this.server.address, target));
    await window.ready();
    return window;
  }
}

async function openPage(context: BrowserContext, address: string, target: Target) {
  const page = await context.newPage();
  await page.goto(`${address}?${new URLSearchParams(target)}`);
  return page;
}
