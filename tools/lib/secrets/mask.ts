/**
 * Replaces secrets in text. For a model, each becomes a mask such as `[masked:3fa91c]`, whose tag is a keyed hash of the
 * value. The tag says nothing of the value, but lets a file tool put it back when the model writes the mask.
 */
import { createHmac, randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import { ifPresent } from '../../../router/base/stored';
import type { Workspace } from '../workspace/workspace';
import { ENDS_IN_SECRET_NAME, isSecretValue, looksGenerated, type Span } from './assignments';
import { findSecrets } from './detect';

const MASK = /\[masked:[\da-f]{6}\]/g;
/** A mask, or what a model makes of one when it copies carelessly: `[masked]`, `[MASKED:3FA9]`, `masked:3fa91c`. */
const LIKE_A_MASK = /(?<![\w\])])\[ ?masked(?:[:_ -][^\]\n]{0,12})?\]|masked: ?[\da-f]{6}\b/gi;
const KEY_BYTES = 32;
/** Masking a value as short as "1" would only garble the text. */
const SHORTEST = { value: 4, key: 6 };

export const firstMaskIn = (text: string): string | undefined => text.match(MASK)?.[0];

/** For values that are known. The longest go first, since one secret may hold another. */
export function maskValues(text: string, secrets: string[], mark: string): string {
  const longestFirst = secrets.filter(({ length }) => length >= SHORTEST.value).sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, () => mark), text);
}

export function replaceSpans(text: string, spans: Span[], replacement: (value: string) => string): string {
  const pieces = spans.map(
    ({ start, end }, index) => text.slice(spans[index - 1]?.end ?? 0, start) + replacement(text.slice(start, end)),
  );
  return pieces.join('') + text.slice(spans.at(-1)?.end ?? 0);
}

let inherited: string[] | undefined;

/** The secrets in this process's environment, which a command may print without their names. */
function inheritedSecrets(): string[] {
  inherited ??= Object.entries(process.env).flatMap(([name, value = '']) =>
    ENDS_IN_SECRET_NAME.test(name) && looksGenerated(value) && isSecretValue(name, value, false) ? value : [],
  );
  return inherited;
}

export const secretsIn = (text: string): Span[] => findSecrets(text, { known: inheritedSecrets() });

/** For text that leaves Logos for good. `keys` are the person's provider keys. */
export function maskForExport(text: string, keys: string[]): string {
  const known = [...keys.filter(({ length }) => length >= SHORTEST.key), ...inheritedSecrets()];
  return replaceSpans(text, findSecrets(text, { known, thorough: true }), () => '[masked]');
}

const hashKeys = new Map<string, Buffer>();

/** Two processes that make the key at once both append one, and both then use the first. */
function hashKey({ stateDir }: Workspace): Buffer {
  const path = join(stateDir, 'mask.key');
  let key = hashKeys.get(path) ?? ifPresent(() => readFileSync(path));
  if (!key || key.length < KEY_BYTES) {
    key = randomBytes(KEY_BYTES);
    try {
      appendFileSync(path, key, { mode: 0o600 });
      key = readFileSync(path);
    } catch {
      // On a full disk the masks still hide their values. Other processes cannot restore them, and refuse to write them.
    }
  }
  hashKeys.set(path, key);
  return key.subarray(0, KEY_BYTES);
}

export const maskOf = (workspace: Workspace, value: string): string =>
  `[masked:${createHmac('sha256', hashKey(workspace)).update(value).digest('hex').slice(0, 6)}]`;

/** For text that a model will read. */
export const maskSecrets = (workspace: Workspace, text: string): string =>
  replaceSpans(text, secretsIn(text), (value) => maskOf(workspace, value));

/**
 * Puts the real values back into `text`, which a model wrote for the file `path`. Only the file's own secrets, found in
 * `fileText`, are restored. Any other mask is refused, unless the file holds those very characters. So is a miscopied
 * mask, in a file with a secret that it could replace.
 */
export function unmask(workspace: Workspace, path: string, fileText: string, text: string): string {
  if (!text.match(LIKE_A_MASK)) return text;
  const values = new Map<string, string | undefined>();
  for (const value of new Set(secretsIn(fileText).map(({ start, end }) => fileText.slice(start, end)))) {
    const mask = maskOf(workspace, value);
    // Two values with one tag cannot be told apart.
    values.set(mask, values.has(mask) ? undefined : value);
  }
  const miscopied = text
    .replace(MASK, ' ')
    .match(LIKE_A_MASK)
    ?.find((found) => !fileText.includes(found));
  if (miscopied && values.size > 0) {
    throw new LogosError(
      'InvalidArguments',
      `Nothing was written: ${miscopied} would be stored in ${path} as it is, and the secret lost. Copy each mask exactly as you read it, such as ${[...values.keys()][0]}.`,
    );
  }
  for (const [literal] of fileText.matchAll(MASK)) values.set(literal, literal);
  return text.replace(MASK, (mask) => {
    const value = values.get(mask);
    if (value !== undefined) return value;
    throw new LogosError(
      'InvalidArguments',
      `Nothing was written: ${mask} stands for a secret that is not in ${path} as it is now. If it was, read the file again. To copy a secret from elsewhere, use a command that does not print it, or ask the person.`,
    );
  });
}
