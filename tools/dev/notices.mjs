// The licences of what Logos ships. A bundle keeps no package's licence file, so they are gathered into one.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** These are copied as they are built, and their packages hold no licence of the program itself. */
const BINARIES = `ripgrep (MIT or Unlicense), by Andrew Gallant: https://github.com/BurntSushi/ripgrep
PCRE2 (BSD-3-Clause), which ripgrep contains, by Philip Hazel and Zoltan Herczeg: https://github.com/PCRE2Project/pcre2
Koffi (MIT), on Windows only, by Niels Martignène: https://koffi.dev`;

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** From esbuild's metafiles, for each package of which some code is in a bundle. */
export function noticesOf(metafiles) {
  const inputs = metafiles.flatMap(({ outputs }) =>
    Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs)),
  );
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = new Set([...folders].map(noticeOf).sort());
  return `${['Logos includes the following work of others.', BINARIES, ...notices].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
