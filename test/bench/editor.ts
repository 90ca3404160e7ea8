/** The transcript panel, from the packaged extension in a real editor. */
import { execSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { loadSession } from '../../tools/lib/sessions/load';
import { writeSnapshot } from '../../tools/lib/sessions/snapshot';
import install from '../editor/support/install';
import { Editor } from '../editor/support/open-editor';
import { Panel } from '../editor/support/panel';
import { eventually, Sandbox } from '../support/sandbox';
import { TranscriptBuilder } from '../support/transcripts';
import { alternate, type Benchmark, type Row, summarise, timed } from './measure';

const STREAM_SECONDS = 5;
const PASSAGE = `The total is **rounded once**, in \`src/cart.js:6\`.\n\n- One point\n- Another\n\n\`\`\`ts\n${'const cents = sum(items) * rate; // exact\n'.repeat(12)}\`\`\`\n\n`;

/** Writes a session as a harness leaves it: compacted now and then, and with a snapshot. */
async function write(box: Sandbox, title: string, entries: number, resultBytes: number) {
  const built = new TranscriptBuilder(title);
  built.input(title);
  const transcript = built.save(box.workspace);
  built.lines.length = 0;
  const flush = () => appendFileSync(transcript, `${built.lines.splice(0).join('\n')}\n`);
  for (let round = 1; built.state.seq < entries - 4; round++) {
    built.round('A line of some file, as read.\n'.repeat(resultBytes / 30));
    if (round % 25 > 0) continue;
    built.compact();
    flush();
  }
  built.finish();
  flush();
  const { state, end } = await loadSession(box.workspace, title);
  await writeSnapshot(box.paths(title), state, end);
}

/** The time from a click on the session's row until its last reply is drawn. */
async function open(editor: Editor, title: string) {
  const panel = new Panel(editor);
  await panel.closeAll();
  await editor.row('Sessions', title).hover();
  const time = await timed(async () => {
    await editor.row('Sessions', title).click();
    await eventually(() => panel.rows('Done.').isVisible());
  });
  await panel.state('Idle').waitFor();
  return time;
}

/** What the probe saw in the extension host during `work`. */
async function probed({ home }: Sandbox, work: () => Promise<unknown>) {
  const path = join(home, 'probe.jsonl');
  const read = () => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []);
  const nextSample = (count = read().length) => eventually(() => read().length > count);
  await nextSample();
  rmSync(path);
  await nextSample();
  await work();
  await nextSample();
  return read().map((line) => JSON.parse(line));
}

async function opening(editor: Editor): Promise<Row[]> {
  const { short, long } = await alternate(7, { short: () => open(editor, 'short'), long: () => open(editor, 'long') });
  const sizes = (await probed(editor.box, () => open(editor, 'huge'))).map(({ megabytes }) => megabytes);
  return [
    {
      work: 'Opening a transcript of 100,000 entries in the editor',
      unit: 'ms',
      ours: long,
      against: { name: '100 entries', sample: short },
      target: { atMost: 1.5 },
    },
    {
      work: 'Opening a transcript of 600 MB: growth of the extension host',
      unit: 'MB',
      ours: summarise([Math.max(...sizes) - sizes[0]]),
    },
  ];
}

/** A stall is the longest gap between two ticks of a fast timer, so no task was longer. */
async function streaming(editor: Editor): Promise<Row[]> {
  const { box } = editor;
  const panel = new Panel(editor);
  const pieces = PASSAGE.repeat(100)
    .match(/.{1,24}/gs)
    .slice(0, 200 * STREAM_SECONDS);
  box.model.script = (_, round) => ({ text: [...pieces, `\n\`\`\`\n\nEnd ${round}`], pauseMs: 4 });
  await panel.begin();
  const stalls = { panel: [], host: [] };
  for (let round = 0; round < 3; round++) {
    await panel.send('Stream');
    await panel.state('Running').waitFor();
    const samples = await probed(box, async () => stalls.panel.push(await panel.box.evaluate(LONGEST_STALL)));
    stalls.host.push(Math.max(...samples.map(({ stallMs }) => stallMs)));
  }
  const row = (where: string, figures: number[]): Row => ({
    work: `Streaming 200 deltas a second: longest stall of the ${where}`,
    unit: 'ms',
    ours: summarise(figures),
    target: { atMost: 50 },
  });
  return [row('panel', stalls.panel), row('extension host', stalls.host)];
}

/** Runs in the webview until the session is idle. */
const LONGEST_STALL = `new Promise((resolve) => {
  let last = performance.now();
  let longest = 0;
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
    if (!document.querySelector('header .idle')) return;
    clearInterval(timer);
    resolve(longest);
  }, 4);
})`;

export const editor: Benchmark = async () => {
  execSync('npm run package', { stdio: 'ignore' });
  const uninstall = install();
  const box = await Sandbox.create({ runtime: join(process.env.LOGOS_INSTALLED, 'dist') });
  try {
    await write(box, 'short', 100, 3000);
    await write(box, 'long', 100_000, 3000);
    await write(box, 'huge', 42_000, 57_000);
    const window = await Editor.open(box, { extensions: ['test/bench/probe'] });
    await window.openSidebar();
    return [...(await opening(window)), ...(await streaming(window))];
  } finally {
    await box.dispose();
    uninstall();
  }
};
