/** The paper's scenarios for the bus alone: pairing (E1), one holder (E2), one order (E3), and the time of one hop. */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { startEcho } from '../support/echo';
import { seeded } from '../support/random';
import { eventually } from '../support/sandbox';
import { inSandbox, type Scenario } from './scenario';

export const named = (name: string) =>
  tool({ name, description: '', effect: 'read', input: z.object({}), run: () => name });
const times = (count: number) => Array.from({ length: count }, (_, index) => index);

export const pairing: Scenario = ({ seed }) =>
  inSandbox({}, async (box) => {
    const random = seeded(seed);
    await startEcho(box);
    const callers = await Promise.all(times(200).map((index) => box.peer({ id: `caller:${index}`, role: 'observer' })));
    const answers = await Promise.all(
      times(3500).map(async (index) => {
        const text = `call ${index}`;
        return (await callers[index % 200].call(index % 5 ? 'echo' : 'stamp', { text, ms: random.below(20) })) === text;
      }),
    );
    const paired = answers.filter(Boolean).length;
    return [
      {
        what: '200 callers at once',
        paper: '3,500 of 3,500 paired',
        ours: `${paired} of 3500 paired`,
        ok: paired === 3500,
      },
    ];
  });

export const claims: Scenario = () =>
  inSandbox({}, async (box) => {
    await box.bus();
    const tries = await Promise.allSettled(
      times(100).map((index) => box.peer({ id: `claimant:${index}`, provides: [named('prize')] })),
    );
    const winners = tries.filter(({ status }) => status === 'fulfilled').map(({ value }) => value.id);
    const refused = tries.filter(({ reason }) => reason?.code === 'Rejected' && reason.data.holder.id === winners[0]);
    const receipts = new Set(
      box
        .events()
        .filter(({ type }) => type === 'rejected')
        .map(({ claimant }) => claimant.id),
    );
    const ours = `${winners.length} accepted, ${refused.length} refused, ${receipts.size} receipts stored`;
    const ok = winners.length === 1 && refused.length === 99 && receipts.size === 99;
    return [{ what: '100 claims on one name', paper: '1 accepted, 99 refused', ours, ok }];
  });

export const churn: Scenario = ({ seed }) =>
  inSandbox({}, async (box) => {
    const random = seeded(seed);
    await box.bus();
    const observers = await Promise.all(
      ['a', 'b'].map((name) => box.peer({ id: `observer:${name}`, role: 'observer' })),
    );
    const before = box.events().length;
    const seen = observers.map((observer) => {
      const events = [];
      observer.onEvent((event) => events.push(event));
      return events;
    });

    const providers = new Map();
    const flip = async (index: number) => {
      const provider = providers.get(index);
      providers.delete(index);
      const id = `provider:${index}`;
      if (!provider)
        providers.set(index, await box.peer({ id, provides: [named(`tool_${index}`)], onConflict: 'standby' }));
      else if (random.below(2)) await provider.leave();
      else provider.close();
    };
    await Promise.all(times(50).map(flip));
    for (const round of times(30)) {
      // The order must hold across routers too.
      if (round === 15) await box.kill('router');
      await Promise.all(
        times(50)
          .filter(() => random.below(2))
          .map(flip),
      );
    }

    const expected = [...providers.keys()].map((index) => `provider:${index}`).sort();
    const online = (nodes) =>
      nodes
        .filter(({ id, presence }) => id.startsWith('provider:') && presence !== 'lost')
        .map(({ id }) => id)
        .sort();
    let stream = [];
    await eventually(() => {
      stream = box.events();
      return observers.every(
        ({ table }, index) =>
          isDeepStrictEqual(online(table.nodes), expected) && seen[index].length === stream.length - before,
      );
    }, 'the observers to catch up');

    const rebuilt = new Set();
    for (const { type, id } of stream.filter(({ id }) => id?.startsWith('provider:'))) {
      if (type === 'online') rebuilt.add(id);
      if (type === 'offline') rebuilt.delete(id);
    }
    await verifyFile(statePaths.events(box.stateDir));
    const agree = seen.every((events) => isDeepStrictEqual(JSON.parse(JSON.stringify(events)), stream.slice(before)));
    const rebuilds = isDeepStrictEqual([...rebuilt].sort(), expected);
    return [
      {
        what: '50 providers, 30 rounds of churn',
        paper: 'two observers agree; the stream rebuilds the table',
        ours: `observers ${agree ? 'agree' : 'DISAGREE'} on ${seen[0].length} events, across a router kill; the stream ${rebuilds ? 'rebuilds' : 'DOES NOT rebuild'} the table`,
        ok: agree && rebuilds,
      },
    ];
  });

export const hop: Scenario = ({ size }) =>
  inSandbox({}, async (box) => {
    await startEcho(box);
    const { peer } = await box.bus();
    const took = [];
    let right = 0;
    for (const index of times(size(10_000))) {
      const began = performance.now();
      if ((await peer.call('echo', { text: String(index) })) === String(index)) right++;
      took.push(performance.now() - began);
    }
    const at = (share: number) => took.toSorted((a, b) => a - b)[Math.floor(took.length * share)].toFixed(3);
    const ours = `median ${at(0.5)} ms, p99 ${at(0.99)} ms`;
    return [
      {
        what: `One hop, ${took.length} calls`,
        paper: 'median 0.215 ms, p99 0.377 ms',
        ours,
        ok: right === took.length,
      },
    ];
  });
