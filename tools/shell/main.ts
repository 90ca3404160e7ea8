/** The shell process: `shell.js STATE_DIR`. It runs commands and fetches pages. */
import type { Peer } from '../../router/peer/peer';
import { runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { sessionOfNode } from '../lib/contracts/session';
import { Jobs } from '../lib/jobs/jobs';
import { workspaceOf } from '../lib/workspace/workspace';
import { shellTool } from './command';
import { fetchTool } from './fetch';
import { jobTools } from './job-tools';

runProgram('shell', async (start) => {
  const jobs = new Jobs(start.stateDir);
  const shell = shellTool(workspaceOf(start.stateDir), jobs, start);
  const joining: Promise<Peer> = joinBus(start, { provides: [shell, ...jobTools(jobs), fetchTool(() => joining)] });
  const peer = await joining;
  // Stop ends all that a session has running, not only the call that it was waiting for.
  peer.onEvent((event) => {
    const session = event.type === 'state' && event.state.state === 'stopped' && sessionOfNode(event.id);
    if (session) for (const { job } of jobs.background(session)) job.stop().catch(console.error);
  });
});
