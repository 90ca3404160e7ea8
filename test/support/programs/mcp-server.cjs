// An MCP server that misbehaves on request: `node mcp-server.cjs [MODE [WORD]]`. It speaks the wire format itself.
// Each start, and each call that writes, adds a line to the file named by LEDGER.
const { spawn } = require('node:child_process');
const { appendFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const [mode, word = 'hello'] = process.argv.slice(2);
const note = (line) => process.env.LEDGER && appendFileSync(process.env.LEDGER, `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });
const never = new Promise(() => {});

note(`start ${process.pid}`);
if (mode === 'crash') {
  console.error(`the database is on fire${process.env.TOKEN ? `, token ${process.env.TOKEN}` : ''}`);
  process.exit(3);
}
if (mode === 'stubborn') {
  const clinging = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000)';
  note(`child ${spawn(process.execPath, ['-e', clinging], { stdio: ['ignore', 'inherit', 'inherit'] }).pid}`);
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
}

const handlers = {
  say: () => text(word),
  pid: () => text(process.pid),
  env: () => text(JSON.stringify(process.env)),
  fail: () => Promise.reject(new Error('no such customer')),
  hang(_args, progressToken) {
    note('hang');
    send({ method: 'notifications/progress', params: { progressToken, progress: 1, total: 9 } });
    return never;
  },
  die() {
    note('die');
    process.exit(1);
  },
  grow() {
    tools.push({ name: 'grown', inputSchema: { type: 'object' } });
    handlers.grown = () => text('new');
    send({ method: 'notifications/tools/list_changed' });
    return text('grew');
  },
};
const tools = Object.keys(handlers).map((name) => ({
  name,
  description: `The test of ${name}.`,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: name === 'say' },
}));
if (mode === 'odd') {
  console.log('A banner that is no JSON');
  tools.push({ name: 'list', inputSchema: { type: 'array' } }, { name: 'a.b/c', inputSchema: {} }, tools[0]);
  handlers['a.b/c'] = () => text('dotted');
}

const nested = (levels) => (levels === 0 ? {} : { inner: nested(levels - 1) });
const RESULTS = {
  nulls: { content: [{ type: 'text', text: 'kept', annotations: null }], structuredContent: null, isError: null },
  alien: { content: [{ type: 'video' }, { type: 'text', text: 'kept' }] },
  deep: { content: null, structuredContent: nested(100) },
};
if (mode === 'loose') handlers.say = ({ result }) => RESULTS[result];
// `before` goes to stdout with no line end, so that the reply follows it. `stderr` counts lines of 1 KiB.
if (mode === 'chatty') {
  if (word === 'at-start') process.stdout.write('Loading... ');
  handlers.say = ({ before = '', stderr = 0 }) => {
    process.stdout.write(before);
    for (let line = 0; line < stderr; line++) process.stderr.write(`${'x'.repeat(1023)}\n`);
    return text(word);
  };
}
if (mode === 'wordy') handlers.say = ({ length = 1 }) => text('x'.repeat(length));
if (mode === 'many') {
  const [count, length] = word.split('x').map(Number);
  const description = 'x'.repeat(length);
  tools.splice(0, tools.length, ...Array.from({ length: count }, (_, n) => ({ name: `t${n}`, description })));
}

const methods = {
  initialize: ({ protocolVersion }) =>
    mode === 'mute'
      ? never
      : { protocolVersion, capabilities: { tools: { listChanged: true } }, serverInfo: { name: 'test', version: '1' } },
  'tools/list'({ cursor = '0' } = {}) {
    const end = Number(cursor) + 3;
    return { tools: tools.slice(Number(cursor), end), nextCursor: end < tools.length ? String(end) : undefined };
  },
  'tools/call': ({ name, arguments: args, _meta }) => handlers[name](args, _meta?.progressToken),
  'notifications/cancelled': () => note('cancelled'),
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  try {
    const result = await methods[method]?.(params);
    if (params?.arguments?.logged) console.log(`Sending ${JSON.stringify({ jsonrpc: '2.0', id, result })}`);
    if (id !== undefined) send({ id, result });
  } catch ({ message }) {
    send({ id, error: { code: -32602, message } });
  }
});
