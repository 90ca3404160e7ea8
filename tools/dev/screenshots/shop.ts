/** The project in the screenshots, and what the scripted model does in it. Its tools and tests really run. */
import { call, type Reply, type Script } from '../../../test/support/scripted-model';

export const files = {
  'package.json': JSON.stringify({
    name: 'shop',
    type: 'module',
    scripts: { test: 'node --test --test-reporter=spec | grep -v ℹ' },
  }),
  '.npmrc': 'loglevel=silent\n',
  'AGENTS.md': 'Keep money in whole cents. Run `npm test` after each change.\n',
  'src/cart.js': `import { discountFor } from './coupons.js';

/** The price of a cart, in cents. */
export function total(items, coupon) {
  const rate = 1 - discountFor(coupon);
  return items.reduce((sum, item) => sum + Math.round(item.cents * rate) * item.count, 0);
}

export function count(items) {
  return items.reduce((sum, item) => sum + item.count, 0);
}
`,
  'src/coupons.js': `const COUPONS = { SPRING: 0.15 };

export const discountFor = (coupon) => COUPONS[coupon] ?? 0;
`,
  'test/cart.test.js': `import assert from 'node:assert';
import { existsSync, writeFileSync } from 'node:fs';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { total } from '../src/cart.js';

const pens = [{ cents: 199, count: 7 }];

test('adds up a cart', () => assert.equal(total(pens), 1393));
test('takes a coupon off the whole cart', () => assert.equal(total(pens, 'SPRING'), 1184));
test('checks out', async () => {
  writeFileSync('../paying', '');
  while (!existsSync('../paid')) await sleep(50);
});
`,
};

export const TASK = 'Carts with a coupon are a cent off. Find out why and fix it.';

const fix: Reply[] = [
  {
    reasoning: 'A cent off points to rounding. I should see where the discount is applied.',
    calls: [
      ['search', { pattern: 'discountFor' }],
      ['read_file', { path: 'src/cart.js' }],
    ],
  },
  {
    text: 'Each item is rounded before it is multiplied, at `src/cart.js:6`. The total should be rounded once.',
    ...call('edit_file', {
      path: 'src/cart.js',
      old_text: '  return items.reduce((sum, item) => sum + Math.round(item.cents * rate) * item.count, 0);',
      new_text:
        '  const cents = items.reduce((sum, item) => sum + item.cents * item.count, 0);\n  return Math.round(cents * rate);',
    }),
  },
  call('shell', { command: 'npm test' }),
  { text: 'Fixed: `total()` now rounds once, so seven pens with **SPRING** cost 1184 cents. All three tests pass.' },
];

const scripts: Record<string, Reply[]> = {
  [TASK]: fix,
  'Explain how coupons work': [{ text: 'A coupon names a rate in `src/coupons.js`.' }],
  'Add a linter': [call('shell', { command: 'npm install --save-dev eslint' })],
};

export const OTHER_TASKS = Object.keys(scripts).slice(1);

export const script: Script = ({ messages }, round) =>
  scripts[Object.keys(scripts).find((task) => messages[1].content.startsWith(task))][round];
