/** Installs the programs of the live tests and the evaluation from conda-forge, once, into the cache. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, onPath } from '../../editor/support/programs';

const PACKAGES = {
  'llama-server': { folder: 'llama.cpp', spec: 'llama.cpp=9222=cpu*' },
  'llama-quantize': { folder: 'llama.cpp', spec: 'llama.cpp=9222=cpu*' },
  ollama: { folder: 'ollama', spec: 'ollama=0.24.0=cpu*' },
  node: { folder: 'node22', spec: 'nodejs=22' },
  hf: { folder: 'hf', spec: 'huggingface_hub' },
};

/** The path of a program, which is installed first if it is missing. */
export function installed(program: keyof typeof PACKAGES): string {
  const { folder, spec } = PACKAGES[program];
  const prefix = join(CACHE, folder);
  const path = join(prefix, 'bin', program);
  if (existsSync(path)) return path;
  const micromamba = onPath('micromamba');
  if (!micromamba) throw new Error(`Installing ${program} takes micromamba. Put it on the PATH, and try again.`);
  console.log(`Installing ${spec} in ${prefix}`);
  execFileSync(micromamba, ['create', '-qy', '-p', prefix, '-c', 'conda-forge', spec], { stdio: 'inherit' });
  return path;
}
