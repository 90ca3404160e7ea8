/** Runs a call as a task, in the form of the revision of 2025, of which the SDK has only the schemas. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallToolRequest, Client, RequestOptions } from '@modelcontextprotocol/client';
import { CreateTaskResultSchema, TaskSchema } from '@modelcontextprotocol/core';
import type * as z from 'zod';
import { McpResult } from './results';

type Task = z.infer<typeof TaskSchema>;

const POLL_MS = { least: 50, usual: 1000 };
const CANCEL_MS = 1000;

export async function beginTask(
  client: Client,
  call: CallToolRequest['params'],
  options: RequestOptions,
): Promise<Task> {
  const params = { ...call, task: {} };
  return (await client.request({ method: 'tools/call', params }, CreateTaskResultSchema, options)).task;
}

/** It throws only if it is not known how the task ended. */
export async function followTask(client: Client, begun: Task, options: RequestOptions): Promise<McpResult> {
  const params = { taskId: begun.taskId };
  const { signal } = options;
  let task = begun;
  try {
    while (task.status === 'working') {
      await sleep(Math.max(task.pollInterval ?? POLL_MS.usual, POLL_MS.least), undefined, { signal });
      task = await client.request({ method: 'tasks/get', params }, TaskSchema, options);
    }
    return await client.request({ method: 'tasks/result', params }, McpResult, options);
  } catch (error) {
    if (task.status === 'failed' || task.status === 'cancelled') {
      const text = `The server's task ended as ${task.status}. ${task.statusMessage ?? ''}`.trim();
      return { content: [{ type: 'text', text }], isError: true };
    }
    // The outcome is unknown whether or not the server agrees to stop.
    if (signal?.aborted) {
      await client
        .request({ method: 'tasks/cancel', params }, TaskSchema, { timeout: CANCEL_MS })
        .catch(() => undefined);
    }
    throw error;
  }
}
