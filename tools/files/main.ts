/** The files process: `files.js STATE_DIR`. It is the single writer of a workspace's files. */

import { Signal } from '../../router/base/signal';
import type { Peer } from '../../router/peer/peer';
import { runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { freeSpace } from '../lib/sessions/disk';
import { workspaceOf } from '../lib/workspace/workspace';
import { forgetOldAuthors } from './authors';
import { Contention } from './contention';
import { listFiles } from './list';
import { noticeServices } from './notices';
import { readFile } from './read';
import { fileReadsCheck } from './read-check';
import { Reservations } from './reservations';
import { search } from './search';
import type { Services } from './services';
import { FileStore } from './store';
import { writeTools } from './write';

/** By then the writes that a crash left open have long been finished. */
const SWEEP_AFTER_MS = 120_000;

runProgram('files', async (start) => {
  const workspace = workspaceOf(start.stateDir);
  const joining = new Signal<Peer>();
  const joined = new Promise<Peer>((resolve) => joining.on(resolve));
  const services: Services = {
    workspace,
    joined,
    store: new FileStore(workspace, joined),
    reservations: new Reservations(joined),
    contention: new Contention(joined),
  };
  const provides = [
    readFile(services),
    listFiles(workspace),
    search(services),
    ...writeTools(services),
    ...noticeServices(services),
    fileReadsCheck(services),
  ];
  joining.emit(await joinBus(start, { provides }));
  setTimeout(
    () =>
      services.store
        .sweep()
        .then(() => forgetOldAuthors(workspace))
        .then(() => freeSpace(workspace))
        .catch(console.error),
    SWEEP_AFTER_MS,
  );
});
