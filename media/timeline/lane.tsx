/** One process: when it ran, its calls, and where it died and came back. */
import type { JSX } from 'preact';
import type { CallSpan, Lane } from './chart';
import { clock, duration, percent, type Range, stacked } from './scale';

interface Props {
  lane: Lane;
  range: Range;
  now: number;
  open(call: CallSpan): void;
}

const OUTCOMES: Record<CallSpan['outcome'], string> = {
  open: 'no result yet',
  done: 'done',
  failed: 'failed',
  stopped: 'stopped',
  unknown: 'outcome unknown',
  recovered: 'recovered after a fault, and not run again',
};

export function LaneRow({ lane, range, now, open }: Props): JSX.Element {
  const shows = ({ from, to = now }: { from: number; to?: number }): boolean => from <= range.to && to >= range.from;
  const place = (from: number, to = range.to): { left: string; right: string } => ({
    left: percent(range, from),
    right: `calc(100% - ${percent(range, to)})`,
  });
  const marks = lane.marks.filter(({ at }) => shows({ from: at, to: at }));
  const calls = stacked(lane.calls.filter(shows));
  const rows = calls.reduce((most, { row }) => Math.max(most, row + 1), 1);
  const deaths = marks.filter(({ kind }) => kind === 'death').length;

  return (
    <section class="lane" aria-label={lane.label} style={{ '--rows': rows }}>
      <h2 title={`${lane.label}\n${lane.id}`}>
        <span class="name">{lane.label}</span>
        {deaths > 0 && <span class="deaths">{deaths === 1 ? '1 death' : `${deaths} deaths`}</span>}
      </h2>
      <div class="track">
        {lane.lives.filter(shows).map(({ from, to, pid }) => (
          <span key={from} class="life" style={place(from, to)} title={`Process ${pid}, from ${clock(from, 1)}`} />
        ))}
        {calls.map((call) => {
          const text = `${call.name}: ${OUTCOMES[call.outcome]}, ${duration((call.to ?? now) - call.from)}, at ${clock(call.from, 1)}`;
          return (
            <button
              key={`${call.session} ${call.seq}`}
              type="button"
              class={`call ${call.outcome}`}
              style={{ ...place(call.from, call.to), '--row': call.row }}
              title={text}
              aria-label={text}
              onClick={() => open(call)}
            >
              <span>{call.name}</span>
            </button>
          );
        })}
        {marks.map(({ at, kind, text }) => (
          <i
            key={`${kind} ${at}`}
            role="img"
            class={`mark ${kind}`}
            style={{ left: percent(range, at) }}
            title={`${clock(at, 1)}: ${text}`}
            aria-label={text}
          />
        ))}
      </div>
    </section>
  );
}
