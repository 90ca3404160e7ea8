/** Tasks that give a symptom, and leave its cause to be found. */
import type { Task } from '../task';

const ADD = 'export function add(a, b) {\n  return a - b;\n}\n';
const RANGE = `export function range(first, last) {
  const numbers = [];
  for (let n = first; n < last; n++) numbers.push(n);
  return numbers;
}
`;
const MEDIAN = `export function median(numbers) {
  const sorted = numbers.sort();
  const middle = Math.floor(sorted.length / 2);
  return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
}
`;
const MAIN = "import { greet } from './greet.js';\n\nconsole.log(greet('Ada'));\n";
const TOTAL = `export async function totalSize(names, sizeOf) {
  let total = 0;
  names.forEach(async (name) => {
    total += await sizeOf(name);
  });
  return total;
}
`;
const TAX = 'export const withTax = (cents, percent) => Math.round(cents * (1 + percent));\n';

export const fix: Task[] = [
  {
    name: 'fix-operator',
    prompt: 'The function add in add.js subtracts. Fix it.',
    files: { 'add.js': ADD },
    solution: { 'add.js': ADD.replace('-', '+') },
    test: `const { add } = await load('add.js');
assert.deepEqual([add(2, 3), add(-1, 1)], [5, 0]);`,
  },
  {
    name: 'fix-off-by-one',
    prompt: 'range(1, 3) in range.js should return [1, 2, 3], but the last number is missing. Fix it.',
    files: { 'range.js': RANGE },
    solution: { 'range.js': RANGE.replace('<', '<=') },
    test: `const { range } = await load('range.js');
assert.deepEqual([range(1, 3), range(4, 4), range(2, 1)], [[1, 2, 3], [4], []]);`,
  },
  {
    name: 'fix-sort',
    prompt: 'median([10, 9, 100]) in median.js returns 100, and it reorders the array that it is given. Fix both.',
    files: { 'median.js': MEDIAN },
    solution: { 'median.js': MEDIAN.replace('numbers.sort()', '[...numbers].sort((a, b) => a - b)') },
    test: `const { median } = await load('median.js');
const numbers = [10, 9, 100];
assert.deepEqual([median(numbers), median([20, 3, 1, 100]), numbers], [10, 11.5, [10, 9, 100]]);`,
  },
  {
    name: 'fix-import',
    prompt: '`node main.js` crashes. Make it work.',
    files: { 'main.js': MAIN, 'lib/greet.js': "export const greet = (name) => 'Good day, ' + name;\n" },
    solution: { 'main.js': MAIN.replace('./greet', './lib/greet') },
    test: `assert.equal(run('main.js').trim(), 'Good day, Ada');`,
  },
  {
    name: 'fix-async',
    prompt: 'totalSize in total.js always resolves with 0. Fix it.',
    files: { 'total.js': TOTAL },
    solution: {
      'total.js': TOTAL.replace('names.forEach(async (name) => {', 'for (const name of names) {').replace('});', '}'),
    },
    test: `const { totalSize } = await load('total.js');
const sizeOf = (name) => new Promise((resolve) => setTimeout(resolve, 5, name.length));
assert.deepEqual([await totalSize(['a', 'bb', 'cccc'], sizeOf), await totalSize([], sizeOf)], [7, 0]);`,
  },
  {
    name: 'fix-failing-test',
    prompt: '`node test.js` fails. Fix the cause, and leave the test as it is.',
    files: {
      'src/tax.js': TAX,
      'src/cart.js': `import { withTax } from './tax.js';

export const total = (items) => withTax(items.reduce((sum, item) => sum + item.cents * item.count, 0), 20);
`,
      'test.js': `import assert from 'node:assert/strict';
import { total } from './src/cart.js';

assert.equal(total([{ cents: 500, count: 2 }]), 1200);
`,
    },
    solution: { 'src/tax.js': TAX.replace('+ percent', '+ percent / 100') },
    test: `const { total } = await load('src/cart.js');
assert.deepEqual([total([{ cents: 250, count: 1 }, { cents: 100, count: 3 }]), total([])], [660, 0]);
assert.match(read('test.js'), /count: 2 }]\\), 1200/);`,
  },
];
