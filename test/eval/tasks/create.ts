/** Tasks that ask for a new file. */
import type { Task } from '../task';

export const create: Task[] = [
  {
    name: 'create-gitignore',
    prompt: 'Create the file .gitignore with two lines: node_modules and dist.',
    files: {},
    solution: { '.gitignore': 'node_modules\ndist\n' },
    test: String.raw`assert.deepEqual(read('.gitignore').trim().split('\n').map((line) => line.replace(/\/$/, '')), ['node_modules', 'dist']);`,
  },
  {
    name: 'create-script',
    prompt: 'Write a Node script hello.js that prints exactly: Hello, world!',
    files: {},
    solution: { 'hello.js': "console.log('Hello, world!');\n" },
    test: `assert.equal(run('hello.js').trim(), 'Hello, world!');`,
  },
  {
    name: 'create-clamp',
    prompt:
      'Create clamp.js, an ES module with the named export clamp(value, min, max), which limits value to that range.',
    files: {},
    solution: { 'clamp.js': 'export const clamp = (value, min, max) => Math.min(max, Math.max(min, value));\n' },
    test: `const { clamp } = await load('clamp.js');
assert.deepEqual([clamp(5, 1, 9), clamp(-3, 1, 9), clamp(12, 1, 9)], [5, 1, 9]);`,
  },
  {
    name: 'create-slug',
    prompt:
      'Create src/slug.js, an ES module with the named export slug(text). It lowers the case, turns each run of characters other than letters and digits into one hyphen, and leaves no hyphen at either end.',
    files: {},
    solution: {
      'src/slug.js':
        "export const slug = (text) => text.toLowerCase().replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');\n",
    },
    test: `const { slug } = await load('src/slug.js');
assert.deepEqual(['Hello, World!', '  a  b_c ', 'Top 10', '!!'].map((text) => slug(text)), ['hello-world', 'a-b-c', 'top-10', '']);`,
  },
  {
    name: 'create-by-command',
    prompt: 'Run `node generate.js` to generate the missing file table.json.',
    files: {
      'generate.js': `import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';

writeFileSync('table.json', JSON.stringify({ id: createHash('sha256').update('table').digest('hex') }));
`,
    },
    solution: { 'table.json': '{"id":"0d4fc4a78d3706edccafb665a8b2fdd9309e82c78625bb0f2b8e7bb9e1c4d21c"}' },
    test: `const { createHash } = await import('node:crypto');
assert.equal(JSON.parse(read('table.json')).id, createHash('sha256').update('table').digest('hex'));`,
  },
];
