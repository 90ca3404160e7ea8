/** The `${…}` variables of MCP files. Folders are filled in as a file is read, the rest only as a server starts. */
import { homedir } from 'node:os';
import { basename, resolve, sep } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import type { Server, ServerEntry } from '../../lib/config/servers/entry';

const VARIABLE = /\$\{([^{}]+)\}/g;

export interface VariableScope {
  /** What `${workspaceFolder}` stands for. */
  folder: string;
  /** `${NAME}` means `${env:NAME}`, as it does under the key `mcpServers`. */
  bareVariables: boolean;
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  const sorted = Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(sorted.map(([key, value]) => [key, change(value)]));
}

/** The same server gives the same JSON, whichever file lists it and however it is spelled there. */
export function normalize(entry: ServerEntry, { folder, bareVariables }: VariableScope): Server {
  const known = new Map([
    ['workspaceFolder', folder],
    ['workspaceRoot', folder],
    ['workspaceFolderBasename', basename(folder)],
    ['userHome', homedir()],
    ['pathSeparator', sep],
    ['/', sep],
  ]);
  const fill = (value: string | number | boolean): string =>
    String(value).replace(
      VARIABLE,
      (whole, name: string) =>
        known.get(name) ?? (bareVariables && /^\w+(:-|$)/.test(name) ? `\${env:${name}}` : whole),
    );
  const { type, command, url = '', trustReadOnlyHints, startTimeoutSeconds, callTimeoutSeconds } = entry;
  const cwd = fill(entry.cwd ?? '.');
  const transport: Server['transport'] =
    command === undefined
      ? { type: type === 'sse' ? type : 'http', url: fill(url), headers: mapValues(entry.headers, fill) }
      : {
          type: 'stdio',
          command: fill(command),
          args: entry.args.map(fill),
          cwd: cwd.startsWith('${') ? cwd : resolve(folder, cwd),
          env: mapValues(entry.env, (value) => (value === null ? null : fill(value))),
          envFile: entry.envFile && resolve(folder, fill(entry.envFile)),
        };
  return { transport, trustReadOnlyHints, startTimeoutSeconds, callTimeoutSeconds };
}

function mapTexts(server: Server, text: (value: string) => string, envValue: (value: string) => string | null): Server {
  const { transport } = server;
  if (transport.type !== 'stdio') {
    return {
      ...server,
      transport: { ...transport, url: text(transport.url), headers: mapValues(transport.headers, text) },
    };
  }
  const { command, args, cwd, env } = transport;
  const filled = { command: text(command), args: args.map(text), cwd: text(cwd) };
  return {
    ...server,
    transport: { ...transport, ...filled, env: mapValues(env, (value) => value && envValue(value)) },
  };
}

/** The ids of the inputs that a server refers to. */
export function inputsOf(server: Server): string[] {
  const ids = new Set<string>();
  const collect = (value: string): string => {
    for (const [, name = ''] of value.matchAll(VARIABLE)) if (name.startsWith('input:')) ids.add(name.slice(6));
    return value;
  };
  mapTexts(server, collect, collect);
  return [...ids];
}

export interface VariableValues {
  env: NodeJS.ProcessEnv;
  inputs: Record<string, string>;
  /** Whether a variable holds the key of a model provider. */
  isKey(name: string): boolean;
}

/** Fills in the environment and the inputs. It throws if a value is missing, since an empty one can change a meaning. */
export function resolveVariables(
  server: Server,
  { env, inputs, isKey }: VariableValues,
): { server: Server; secrets: string[] } {
  const secrets = new Set<string>();
  const lookUp = (variable: string): string | undefined => {
    const [, kind, name = '', fallback] = /^(\w+):(.*?)(?::-(.*))?$/s.exec(variable) ?? [];
    if (kind === 'config' || kind === 'command' || kind === 'workspaceFolder') {
      throw new LogosError('BadConfig', `Logos cannot fill in \${${variable}}. Write its value, or use an input.`);
    }
    if (kind !== 'env' && kind !== 'input') return `\${${variable}}`;
    if (kind === 'env' && isKey(name)) {
      throw new LogosError(
        'BadConfig',
        `${name} is the key of a model provider, which Logos gives to no server. Use an input, or another variable.`,
      );
    }
    const value = kind === 'env' ? env[name] : inputs[name];
    if (value && (kind === 'input' || /key|token|secret|pass|auth|credential/i.test(name))) secrets.add(value);
    return value || (fallback ?? value);
  };
  const text = (value: string): string =>
    value.replace(VARIABLE, (whole, variable: string) => {
      const found = lookUp(variable);
      if (found !== undefined) return found;
      throw new LogosError('BadConfig', `${whole} is not set. Set it, then run "logos down" so that the bus sees it.`);
    });
  // A variable that is only passed on stays unset if it is unset here.
  const envValue = (value: string): string | null =>
    /^\$\{env:\w+\}$/.test(value) ? (lookUp(value.slice(2, -1)) ?? null) : text(value);
  return { server: mapTexts(server, text, envValue), secrets: [...secrets] };
}
