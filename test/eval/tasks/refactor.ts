/** Tasks that take a search, or changes to several files. */
import type { Task } from '../task';

const USERS = "export const getUsr = (id) => ({ id, name: 'user' + id });\n";
const PROFILE = "import { getUsr } from './users.js';\n\nexport const title = (id) => getUsr(id).name.toUpperCase();\n";
const ADMIN = "import { getUsr } from './users.js';\n\nexport const isAdmin = (id) => getUsr(id).id === 0;\n";
const UPLOAD = 'const MAX_MEGABYTES = 5;\n\nexport const accepts = (megabytes) => megabytes <= MAX_MEGABYTES;\n';
const MONEY = "const money = (cents) => '$' + (cents / 100).toFixed(2);\n";
const IMPORT_MONEY = "import { money } from './money.js';\n";
const INVOICE = "\nexport const invoice = (cents) => 'Due: ' + money(cents);\n";
const RECEIPT = "\nexport const receipt = (cents) => 'Paid: ' + money(cents);\n";
const GREET = "export const greet = (name) => 'Hello, ' + name;\n";

export const refactor: Task[] = [
  {
    name: 'refactor-rename',
    prompt: 'Rename the function getUsr to getUser everywhere in src.',
    files: { 'src/users.js': USERS, 'src/profile.js': PROFILE, 'src/admin.js': ADMIN },
    solution: {
      'src/users.js': USERS.replaceAll('getUsr', 'getUser'),
      'src/profile.js': PROFILE.replaceAll('getUsr', 'getUser'),
      'src/admin.js': ADMIN.replaceAll('getUsr', 'getUser'),
    },
    test: `assert.deepEqual(Object.keys(await load('src/users.js')), ['getUser']);
assert.equal((await load('src/profile.js')).title(7), 'USER7');
assert.equal((await load('src/admin.js')).isAdmin(0), true);`,
  },
  {
    name: 'refactor-find',
    prompt: 'Uploads are limited to 5 megabytes somewhere in this project. Raise the limit to 25.',
    files: {
      'src/http/retry.js': 'export const MAX_RETRIES = 5;\n',
      'src/http/upload.js': UPLOAD,
      'src/ui/page.js': 'export const PAGE_SIZE = 5;\n',
    },
    solution: { 'src/http/upload.js': UPLOAD.replace('5', '25') },
    test: `const { accepts } = await load('src/http/upload.js');
assert.deepEqual([accepts(25), accepts(26)], [true, false]);
assert.deepEqual([(await load('src/http/retry.js')).MAX_RETRIES, (await load('src/ui/page.js')).PAGE_SIZE], [5, 5]);`,
  },
  {
    name: 'refactor-extract',
    prompt:
      'invoice.js and receipt.js both define money. Move it to a named export of money.js, and import it in both.',
    files: { 'invoice.js': MONEY + INVOICE, 'receipt.js': MONEY + RECEIPT },
    solution: {
      'money.js': `export ${MONEY}`,
      'invoice.js': IMPORT_MONEY + INVOICE,
      'receipt.js': IMPORT_MONEY + RECEIPT,
    },
    test: `assert.equal((await load('money.js')).money(5), '$0.05');
assert.equal((await load('invoice.js')).invoice(1250), 'Due: $12.50');
assert.equal((await load('receipt.js')).receipt(100), 'Paid: $1.00');
assert.doesNotMatch(read('invoice.js') + read('receipt.js'), /toFixed/);`,
  },
  {
    name: 'refactor-flag',
    prompt: 'Give cli.js a flag --shout, before or after the name, that prints the greeting in capitals.',
    files: {
      'greet.js': GREET,
      'cli.js': "import { greet } from './greet.js';\n\nconsole.log(greet(process.argv[2]));\n",
    },
    solution: {
      'cli.js': `import { greet } from './greet.js';

const args = process.argv.slice(2);
const text = greet(args.find((arg) => arg !== '--shout'));
console.log(args.includes('--shout') ? text.toUpperCase() : text);
`,
    },
    test: `const lines = [['Ada'], ['--shout', 'Ada'], ['Ada', '--shout']].map((args) => run('cli.js', ...args).trim());
assert.deepEqual(lines, ['Hello, Ada', 'HELLO, ADA', 'HELLO, ADA']);`,
  },
];
