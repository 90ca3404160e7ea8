// Preloaded into every program, it logs what each sync makes durable: a file's bytes, or the names in a folder.
// A record is taken before its sync begins and logged before that returns, so the log is in causal order. Linux only.
const fs = require('node:fs');
const { join } = require('node:path');

const identity = ({ ino, birthtimeNs }) => `${ino}-${birthtimeNs}`;

/** What a sync of `path` would store. Files and folders are known by their inodes, as they are on a disk. */
function snapshot(path) {
  const at = Number(process.hrtime.bigint());
  const stat = fs.statSync(path, { bigint: true });
  if (!stat.isDirectory()) return { at, inode: identity(stat), bytes: fs.readFileSync(path, 'base64') };
  const names = fs.readdirSync(path).flatMap((name) => {
    const child = fs.lstatSync(join(path, name), { bigint: true, throwIfNoEntry: false });
    return child ? [{ name, inode: identity(child), isFolder: child.isDirectory() }] : [];
  });
  return { at, inode: identity(stat), names };
}

/** Takes the record of a sync, and returns the way to log it. It notes how much of the ledger is written by then. */
function begin(fd) {
  const record = snapshot(`/proc/self/fd/${fd}`);
  return () => {
    const ledger = fs.statSync(process.env.LEDGER).size;
    fs.appendFileSync(process.env.SYNC_LOG, `${JSON.stringify({ ...record, ledger })}\n`);
  };
}

function hook() {
  for (const name of ['fsync', 'fdatasync']) {
    const [sync, background] = [fs[`${name}Sync`], fs[name]];
    fs[`${name}Sync`] = (fd) => {
      const done = begin(fd);
      sync(fd);
      done();
    };
    fs[name] = (fd, callback) => {
      const done = begin(fd);
      background(fd, (error) => {
        if (!error) done();
        callback(error);
      });
    };
  }
  // A reader's sync is left out on purpose: it must not stand in for one that the writer has missed.
  const { open } = fs.promises;
  fs.promises.open = async (path, flags = 'r', ...rest) => {
    const file = await open(path, flags, ...rest);
    if (flags === 'r' && !fs.fstatSync(file.fd).isDirectory()) return file;
    for (const name of ['sync', 'datasync']) {
      const original = file[name].bind(file);
      file[name] = async () => {
        const done = begin(file.fd);
        await original();
        done();
      };
    }
    return file;
  };
}

if (process.env.SYNC_LOG) hook();
module.exports = { snapshot };
