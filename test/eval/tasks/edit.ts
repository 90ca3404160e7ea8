/** Tasks that say what to change, and test that all else stays. */
import type { Task } from '../task';

const README = '# Mailer\n\nYou will recieve one message a day.\n\nRun `npm start` to begin.\n';
const CONFIG = '{\n  "host": "localhost",\n  "port": 3000,\n  "retries": 3\n}\n';
const INI = '[server]\r\ntimeout = 30\r\n\r\n[client]\r\ntimeout = 30\r\nname = demo\r\n';
const MATH = 'export function double(n) {\n  return n * 2;\n}\n';
const LIMITS = Array.from({ length: 60 }, (_, n) => `export const LIMIT_${n} = ${100 + n};\n`).join('');

export const edit: Task[] = [
  {
    name: 'edit-typo',
    prompt: 'In README.md, replace "recieve" with "receive".',
    files: { 'README.md': README },
    solution: { 'README.md': README.replace('recieve', 'receive') },
    test: `assert.equal(read('README.md').trim(), ${JSON.stringify(README.replace('recieve', 'receive').trim())});`,
  },
  {
    name: 'edit-json',
    prompt: 'Change the port in config.json from 3000 to 8080.',
    files: { 'config.json': CONFIG },
    solution: { 'config.json': CONFIG.replace('3000', '8080') },
    test: `assert.deepEqual(JSON.parse(read('config.json')), { host: 'localhost', port: 8080, retries: 3 });`,
  },
  {
    name: 'edit-crlf',
    prompt: 'In app.ini, set the timeout of the client section to 60. Leave the rest of the file as it is.',
    files: { 'app.ini': INI },
    solution: { 'app.ini': INI.replace('30\r\nname', '60\r\nname') },
    test: `assert.equal(read('app.ini'), ${JSON.stringify(INI.replace('30\r\nname', '60\r\nname'))});`,
  },
  {
    name: 'edit-add-function',
    prompt: 'Add an exported function triple(n) to math.js. Keep what is there.',
    files: { 'math.js': MATH },
    solution: { 'math.js': `${MATH}\nexport function triple(n) {\n  return n * 3;\n}\n` },
    test: `const { double, triple } = await load('math.js');
assert.deepEqual([double(4), triple(4), triple(-1)], [8, 12, -3]);`,
  },
  {
    name: 'edit-long-file',
    prompt: 'In limits.js, set LIMIT_41 to 500.',
    files: { 'limits.js': LIMITS },
    solution: { 'limits.js': LIMITS.replace('= 141', '= 500') },
    test: `const limits = await load('limits.js');
for (let n = 0; n < 60; n++) assert.equal(limits['LIMIT_' + n], n === 41 ? 500 : 100 + n);`,
  },
];
