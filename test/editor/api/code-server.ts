/** Takes the arguments that @vscode/test-electron gives to VS Code, and runs the same suite in code-server. */
import { dirname } from 'node:path';
import { parseArgs } from 'node:util';
import { startBrowser, startServer } from '../support/server';

const TIMEOUT_MS = 300_000;

async function main() {
  const { values, positionals } = parseArgs({ strict: false, options: { 'user-data-dir': { type: 'string' } } });
  const server = await startServer(dirname(String(values['user-data-dir'])), process.env);
  try {
    const browser = await startBrowser();
    const page = await browser.newPage();
    const exit = new Promise<number>((resolve) => {
      void page.exposeFunction('codeAutomationExit', resolve);
      setTimeout(resolve, TIMEOUT_MS, 1).unref();
    });
    await page.exposeFunction('codeAutomationLog', (_level: string, args: unknown[]) => console.log(...args));
    const remote = `vscode-remote://${new URL(server.address).host}`;
    const payload = ['extensionDevelopmentPath', 'extensionTestsPath'].map((name) => [name, remote + values[name]]);
    await page.goto(
      `${server.address}?${new URLSearchParams({ folder: positionals[0], payload: JSON.stringify(payload) })}`,
    );
    process.exitCode = await exit;
    await browser.close();
  } finally {
    await server.kill();
  }
}

void main();
