/** Runs inside the jail: `bridge SOCKET PORT COMMAND…` serves the meter's socket on loopback while the command runs. */
import { spawn } from 'node:child_process';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [socket = '', port, program = '', ...args] = process.argv.slice(2);

createServer((client) => pipeline(client, connect(socket), client, () => client.destroy())).listen(
  Number(port),
  '127.0.0.1',
  () => spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1)),
);
