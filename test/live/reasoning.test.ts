/** The model was not trained to reason, so earlier replies show it how. The servers' handling of it is the real one. */
import { expect, onTestFinished, test } from 'vitest';
import { askModel } from '../../tools/lib/contracts/model';
import { BACKENDS } from './support/backends';
import { CAPABLE } from './support/model';
import { startLive } from './support/sessions';

test.each(BACKENDS)(
  '$name is sent earlier reasoning, and new reasoning is kept apart from the answer',
  async (backend) => {
    const { box, config } = await startLive(backend, CAPABLE, 'thinking');
    onTestFinished(() => box.dispose());
    const { model } = config;
    const question = (country: string, seq: number) => ({
      role: 'user',
      seq,
      text: `What is the capital of ${country}?`,
    });
    const examples = Object.entries({ Spain: 'Madrid', Japan: 'Tokyo' }).flatMap(([country, city], n) => [
      question(country, 2 * n),
      {
        role: 'assistant',
        seq: 2 * n + 1,
        model,
        parts: [
          { type: 'reasoning', text: `My atlas has a page on ${country}.` },
          { type: 'text', text: `It is ${city}.` },
        ],
      },
    ]);

    const streamed = { reasoning: '', text: '' };
    const { peer } = await box.bus();
    const answer = await peer.request(
      askModel,
      { model, effort: 'low', system: 'Be brief.', tools: [], messages: [...examples, question('Italy', 4)] },
      { onProgress: ({ channel, text }) => (streamed[channel] += text) },
    );
    // Only the earlier reasoning speaks of an atlas.
    const parts = [
      { type: 'reasoning', text: expect.stringContaining('atlas') },
      { type: 'text', text: expect.stringMatching(/^[^<>]*Rome[^<>]*$/) },
    ];
    expect(answer).toMatchObject({ type: 'reply', parts });
    expect(streamed).toMatchObject({ reasoning: parts[0].text, text: parts[1].text });
  },
);
