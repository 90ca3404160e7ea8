import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { editJsonc } from '../../tools/lib/config/jsonc';
import { useFolder } from '../support/use-folder';

test.runIf(process.platform !== 'win32').each([0o644, 0o664, 0o600])(
  'an edit keeps the mode %i, and a link',
  (mode) => {
    const folder = useFolder();
    const [path, link] = [join(folder, 'mcp.json'), join(folder, 'link.json')];
    writeFileSync(path, '// ours\n{}\n');
    chmodSync(path, mode);
    symlinkSync(path, link);
    editJsonc(link, ['a'], 1);
    expect(readFileSync(path, 'utf8')).toBe('// ours\n{\n  "a": 1\n}\n');
    expect([statSync(path).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([mode, true]);
  },
);
