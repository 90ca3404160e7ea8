/**
 * Ties all that this process starts on Windows to its own life, however it ends. Node does that only for direct children,
 * and has no API for job objects, so they are reached through Koffi's addon.
 */
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { FFI_ADDON } from '../lib/workspace/native';

interface Koffi {
  load(library: string): { func(prototype: string): (...args: unknown[]) => unknown };
}

const THIS_PROCESS = -1;
/** `JOBOBJECT_EXTENDED_LIMIT_INFORMATION` on 64 bits: its class, its size, and where its `LimitFlags` lie. */
const LIMITS = { kind: 9, bytes: 144, flagsAt: 16 };
const KILL_ON_JOB_CLOSE = 0x2000;
/** A program that asks to leave the job would otherwise fail to start. */
const BREAKAWAY_OK = 0x800;

/** Returns a function that cancels the effect, so that they can outlive this process. */
export function killDescendantsOnExit(): () => void {
  const koffi: Koffi = createRequire(__filename)(join(__dirname, 'native', FFI_ADDON));
  const kernel = koffi.load('kernel32.dll');
  const job = kernel.func('void *CreateJobObjectW(void *, void *)')(null, null);
  const inform = kernel.func('int SetInformationJobObject(void *, int, void *, uint32_t)');
  const limit = (flags: number): void => {
    const limits = Buffer.alloc(LIMITS.bytes);
    limits.writeUInt32LE(flags, LIMITS.flagsAt);
    inform(job, LIMITS.kind, limits, limits.length);
  };
  limit(KILL_ON_JOB_CLOSE | BREAKAWAY_OK);
  const joined = kernel.func('int AssignProcessToJobObject(void *, intptr_t)')(job, THIS_PROCESS);
  if (!joined) console.error('Windows refused a job object, so what a command starts may outlive its runner.');
  return () => limit(BREAKAWAY_OK);
}
