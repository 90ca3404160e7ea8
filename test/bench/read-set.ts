/** What a write costs, and what the read-set check adds to it. */
import { join } from 'node:path';
import { replaceFile } from '../../router/base/stored';
import { inSandbox } from '../chaos/scenario';
import { alternate, type Benchmark, timed } from './measure';

const source = (index: number) => `export const value${index} = ${index};\n`.repeat(60);

export const readSetCheck: Benchmark = () =>
  inSandbox({}, async (box) => {
    const { peer } = await box.bus();
    const session = { id: 'bench', blobs: join(box.folder, 'blobs') };
    const seen = [];
    for (let index = 0; index < 1000; index++) {
      const path = `src/${index % 20}/file-${index}.ts`;
      box.write(path, source(index));
      seen.push(...(await peer.call('read_file', { path }, { session })).delivered);
    }
    let count = 0;
    const write = (files) => () =>
      timed(async () => {
        const context = { readSet: { seen: files, next: [], waived: [], anyway: false, owns: [] } };
        const { text } = await peer.call(
          'write_file',
          { path: `new-${++count}`, content: `${count}` },
          { session, context },
        );
        if (!text.startsWith('Created')) throw new Error(text);
      });
    const plain = () => timed(async () => replaceFile(join(box.root, `plain-${++count}`), `${count}`));
    const { checked, bare, floor } = await alternate(61, { checked: write(seen), bare: write([]), floor: plain });
    const added = (figure: number) => figure - bare.median;
    return [
      {
        work: 'One `write_file`',
        unit: 'ms',
        ours: bare,
        against: { name: 'a synced write and rename', sample: floor },
      },
      {
        work: 'What a read set of 1,000 files adds to a write',
        unit: 'ms',
        ours: { median: added(checked.median), low: added(checked.low), high: added(checked.high) },
        target: { atMost: 10 },
      },
    ];
  });
