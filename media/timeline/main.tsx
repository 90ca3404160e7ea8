/** The timeline: one lane for each process, so that a fault and its reach can be seen at a glance. */

import { type JSX, render } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { counted } from '../../tools/lib/display/format';
import type { CallSpan, Chart, TimelineRequest } from './chart';
import { LaneRow } from './lane';
import { activity, clock, percent, type Range, ticks } from './scale';
import './style.css';

/** The latest activity, the last so many milliseconds, or a range that was dragged out. */
type Zoom = 'fit' | number | Range;

declare function acquireVsCodeApi(): {
  postMessage(request: TimelineRequest): void;
  getState(): { zoom: Zoom } | undefined;
  setState(state: { zoom: Zoom }): void;
};

const editor = acquireVsCodeApi();
const SPANS: Record<string, number> = { '1 min': 60_000, '10 min': 600_000, '1 hour': 3_600_000, '1 day': 86_400_000 };
const LEGEND = [
  ['life', 'Running'],
  ['call done', 'Call'],
  ['call recovered', 'Recovered call'],
  ['call failed', 'Failed call'],
  ['call unknown', 'Outcome unknown'],
  ['mark death', 'Death'],
  ['mark restart', 'Restart'],
  ['mark refusal', 'Refusal'],
];
/** A shorter drag, as a share of the width, is a click. */
const MIN_DRAG = 0.005;

const open = ({ session, seq }: CallSpan): void => editor.postMessage({ type: 'open', session, seq });

function Timeline({ chart }: { chart: Chart }): JSX.Element {
  // The page is loaded anew each time that its tab comes into sight, so the editor keeps the zoom.
  const [view, setView] = useState<Zoom>(editor.getState()?.zoom ?? 'fit');
  useLayoutEffect(() => void editor.setState({ zoom: view }), [view]);
  const [drag, setDrag] = useState<Range>();
  const range =
    view === 'fit' ? activity(chart) : typeof view === 'number' ? { from: chart.now - view, to: chart.now } : view;
  const lanes = chart.lanes.filter(({ lives, marks }) =>
    [...lives, ...marks.map(({ at }) => ({ from: at, to: at }))].some(
      ({ from, to = chart.now }) => from <= range.to && to >= range.from,
    ),
  );

  const { sessions, calls } = chart.omitted;
  const omitted = [sessions && counted(sessions, 'earlier session'), calls && counted(calls, 'earlier call')].filter(
    Boolean,
  );

  const timeAt = ({ clientX }: PointerEvent): number => {
    const { left, width } = document.querySelector('.grid')?.getBoundingClientRect() ?? { left: 0, width: 1 };
    return range.from + Math.min(1, Math.max(0, (clientX - left) / width)) * (range.to - range.from);
  };
  const dragged = drag && { from: Math.min(drag.from, drag.to), to: Math.max(drag.from, drag.to) };
  const endDrag = (): void => {
    if (dragged && dragged.to - dragged.from > Math.max(5, MIN_DRAG * (range.to - range.from))) setView(dragged);
    setDrag(undefined);
  };

  return (
    <>
      <header>
        <nav aria-label="Time range">
          {Object.entries<'fit' | number>({ Latest: 'fit', ...SPANS }).map(([label, choice]) => (
            <button key={label} type="button" aria-pressed={view === choice} onClick={() => setView(choice)}>
              {label}
            </button>
          ))}
        </nav>
        <ul class="legend">
          {LEGEND.map(([kind, label]) => (
            <li key={kind}>
              <i class={kind} /> {label}
            </li>
          ))}
        </ul>
      </header>
      <main
        onPointerDown={(event) => setDrag({ from: timeAt(event), to: timeAt(event) })}
        onPointerMove={(event) => drag && setDrag({ ...drag, to: timeAt(event) })}
        onPointerUp={endDrag}
        onPointerLeave={endDrag}
      >
        <div class="grid" aria-hidden="true">
          {ticks(range).map(({ at, step }) => (
            <span key={at} class="tick" style={{ left: percent(range, at) }}>
              {clock(at, step)}
            </span>
          ))}
          {dragged && (
            <span
              class="selection"
              style={{ left: percent(range, dragged.from), right: `calc(100% - ${percent(range, dragged.to)})` }}
            />
          )}
        </div>
        {lanes.map((lane) => (
          <LaneRow key={lane.id} lane={lane} range={range} now={chart.now} open={open} />
        ))}
      </main>
      <footer>
        {lanes.length > 0 ? 'Drag to zoom. Click a call to open it in its session.' : 'No process ran in this time.'}
        {omitted.length > 0 && ` Not shown: ${omitted.join(' and ')}.`}
      </footer>
    </>
  );
}

function App(): JSX.Element | undefined {
  const [chart, setChart] = useState<Chart>();
  useEffect(() => {
    window.addEventListener('message', ({ data }: MessageEvent<Chart>) => setChart(data));
    editor.postMessage({ type: 'ready' });
  }, []);
  return chart && <Timeline chart={chart} />;
}

render(<App />, document.body);
