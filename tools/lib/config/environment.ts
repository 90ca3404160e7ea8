/** Splits a client's environment into the keys, which go only to the model client, and the rest, which programs inherit. */
import { visit } from 'jsonc-parser';
import { LogosError } from '../../../router/base/errors';
import { configPath } from './config';
import { keyVariables, variablesIn } from './endpoints';
import { readText } from './jsonc';

/** Set for each command that a session runs, to the id of that session. */
export const SESSION_VARIABLE = 'LOGOS_SESSION';

/** The config is searched without being validated, so that a mistake elsewhere in it cannot let a key through. */
function keyVariableNames(home: string): Set<string> {
  const text = readText(configPath(home)) ?? '';
  const named = Array.from(text.matchAll(/"apiKeyEnv"\s*:\s*"([^"]+)"/gi), ([, name = '']) => name);
  visit(text, {
    onLiteralValue(value: unknown, _offset, _length, _line, _column, getPath) {
      const path = getPath();
      // The variables of an MCP server's headers stay in the environment, where that server's mount reads them.
      const isEndpoint = path.lastIndexOf('endpoints') >= path.lastIndexOf('mcpServers');
      if (isEndpoint && path.includes('headers') && typeof value === 'string') named.push(...variablesIn(value));
    },
  });
  return new Set([...keyVariables({}), ...named].map(canonicalEnvName));
}

/** Windows ignores case in the names of environment variables. */
export const canonicalEnvName = (name: string): string => (process.platform === 'win32' ? name.toUpperCase() : name);

export const isKeyVariable = (name: string, home: string): boolean =>
  keyVariableNames(home).has(canonicalEnvName(name));

/** Keys by the name of their variable. */
export function keysIn(env: NodeJS.ProcessEnv, home: string): Record<string, string> {
  const keyNames = keyVariableNames(home);
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value && keyNames.has(canonicalEnvName(name)) ? [[name, value]] : [],
    ),
  );
}

export function withoutKeys(env: NodeJS.ProcessEnv, home: string): NodeJS.ProcessEnv {
  const keyNames = keyVariableNames(home);
  const isInternal = (name: string): boolean => name === SESSION_VARIABLE || name === 'ELECTRON_RUN_AS_NODE';
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !keyNames.has(canonicalEnvName(name)) && !isInternal(name)),
  );
}

/** Keeps a command that a session runs from granting what only the person may. */
export function requirePerson(env: NodeJS.ProcessEnv, action: string): void {
  if (env[SESSION_VARIABLE]) {
    throw new LogosError('Forbidden', `A command run by a session cannot ${action}. Ask the person to do it.`);
  }
}
