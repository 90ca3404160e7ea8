/**
 * With `NODE_EXTRA_CA_CERTS` set, Node 20 parses every root certificate before it runs a line, which more than doubles
 * its start. A program that speaks only on loopback is started with the variable under another name.
 */
import { basename } from 'node:path';

const LOOPBACK_ONLY = ['router.js', 'supervisor.js', 'files.js', 'harness.js'];

export function deferCertificates(script: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (!env.NODE_EXTRA_CA_CERTS || !LOOPBACK_ONLY.includes(basename(script))) return env;
  return { ...env, NODE_EXTRA_CA_CERTS: undefined, LOGOS_EXTRA_CA_CERTS: env.NODE_EXTRA_CA_CERTS };
}

/** Gives the variable its name back, for whatever this program starts. */
export function restoreCertificates(env: NodeJS.ProcessEnv): void {
  if (env.LOGOS_EXTRA_CA_CERTS) env.NODE_EXTRA_CA_CERTS = env.LOGOS_EXTRA_CA_CERTS;
  delete env.LOGOS_EXTRA_CA_CERTS;
}
