// Bundles every program into dist/, a folder that runs anywhere with no node_modules beside it.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { build } from 'esbuild';
import ts from 'typescript';
import { noticesOf } from './notices.mjs';

/** These are started again and again, so zod compiles none of their schemas ahead of need. */
const programs = {
  router: 'router/server/main.ts',
  supervisor: 'tools/supervisor/main.ts',
  harness: 'tools/harness/main.ts',
  model: 'tools/model/main.ts',
  files: 'tools/files/main.ts',
  shell: 'tools/shell/main.ts',
  logos: 'tools/cli/main.ts',
};
const otherBundles = {
  runner: 'tools/shell/runner.ts',
  mcp: 'tools/mcp/main.ts',
  'mcp-serve': 'tools/mcp/serve.ts',
  shards: 'tools/shards/main.ts',
  'shards-nats': 'tools/shards/nats.ts',
  tour: 'tools/tour/main.ts',
  sdk: 'tools/sdk/main.ts',
  extension: 'extension/main.ts',
  'language-client': 'extension/language/client.ts',
  'language-server': 'extension/language/server.ts',
};
/** Each of these is a file of its own in dist/lib, so a program that never imports it does not even parse it. */
const lazyLibraries = [
  '@ai-sdk/anthropic',
  '@ai-sdk/google',
  '@ai-sdk/openai',
  '@ai-sdk/openai-compatible',
  '@pydantic/genai-prices',
  '@secretlint/secretlint-rule-preset-recommend',
  'undici',
  'encoding-sniffer',
  'html-to-text',
  'iconv-lite',
  'unbash',
  'yaml',
];
const libraryFile = (name) => `lib/${basename(name)}`;
const platforms = ['linux', 'darwin', 'win32'].flatMap((os) => [`${os}-x64`, `${os}-arm64`]);

/** The lock addon looks for its binary in its own package, which a bundle does not have. */
const lockAddon = {
  name: 'lock-addon',
  setup(bundler) {
    bundler.onLoad({ filter: /fs-native-extensions[\\/]binding\.js$/ }, () => ({
      contents: `module.exports = require(require('path').join(__dirname, 'native', 'lock-' + process.platform + '-' + process.arch + '.node'))`,
    }));
  },
};

/** Only for our own imports: a library may need another version, and may itself lie in dist/lib. */
const lazyImports = {
  name: 'lazy-imports',
  setup(bundler) {
    bundler.onResolve({ filter: /^[@\w]/ }, ({ path, kind, importer }) =>
      ['dynamic-import', 'require-call'].includes(kind) &&
      lazyLibraries.includes(path) &&
      !importer.includes('node_modules')
        ? { path: `./${libraryFile(path)}.js`, external: true }
        : undefined,
    );
  },
};

/** Writes the SDK's .d.ts files. Checking the types is left to `npm run typecheck`. */
async function declareSdk() {
  const emit = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true };
  const { options } = ts.getParsedCommandLineOfConfigFile('tsconfig.json', emit, ts.sys);
  const { diagnostics } = ts
    .createProgram([otherBundles.sdk], { ...options, rootDir: '.', outDir: 'dist/types' })
    .emit();
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
}

const forNode = {
  outdir: 'dist',
  bundle: true,
  metafile: true,
  platform: 'node',
  target: 'node20.20',
  mainFields: ['module', 'main'],
  external: ['vscode'],
  // The extension host logs an error for each look at `navigator`, which zod takes.
  define: {
    navigator: 'undefined',
    'process.env.WS_NO_BUFFER_UTIL': '"1"',
    'process.env.WS_NO_UTF_8_VALIDATE': '"1"',
  },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  supported: { 'dynamic-import': false },
  plugins: [lazyImports, lockAddon],
};

rmSync('dist', { recursive: true, force: true });
const bundling = Promise.all([
  build({
    ...forNode,
    entryPoints: {
      ...otherBundles,
      ...Object.fromEntries(lazyLibraries.map((name) => [libraryFile(name), name])),
    },
  }),
  build({
    ...forNode,
    entryPoints: programs,
    banner: { js: '#!/usr/bin/env node' },
    inject: ['tools/lib/client/jitless.ts'],
  }),
  build({
    entryPoints: { panel: 'media/panel/main.tsx', timeline: 'media/timeline/main.tsx' },
    outdir: 'dist/media',
    bundle: true,
    metafile: true,
    minify: true,
    loader: { '.ttf': 'file' },
  }),
]);
const [bundles] = await Promise.all([bundling, declareSdk()]);
writeFileSync('dist/ThirdPartyNotices.txt', noticesOf(bundles.map(({ metafile }) => metafile)));

for (const platform of platforms) {
  const addon = `node_modules/fs-native-extensions/prebuilds/${platform}/fs-native-extensions.node`;
  cpSync(addon, `dist/native/lock-${platform}.node`);
}
cpSync('extension/language/journal.tmLanguage.json', 'dist/journal.tmLanguage.json');
cpSync(rgPath, `dist/native/${basename(rgPath)}`);
if (process.platform === 'win32') {
  const { arch } = process;
  cpSync(`node_modules/@koromix/koffi-win32-${arch}/win32_${arch}/koffi.node`, `dist/native/ffi-win32-${arch}.node`);
}

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
writeFileSync('dist/build.json', JSON.stringify({ version: `${version}+${Date.now()}` }));
