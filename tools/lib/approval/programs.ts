/**
 * What Logos knows of common programs. Only safe options are listed, since a list of bad ones could never be complete:
 * an option that is missing here makes the policy more careful, never less.
 */

export interface KnownProgram {
  /** The options that run nothing else and discard nothing. */
  flags: RegExp;
  /** Such options that take the next word as their value, which is text and never a file. */
  valued?: RegExp;
  /** With only those options it only reads. A function also says which operands it may have. */
  readOnly?: true | ((operands: string[]) => boolean);
  /** It prints the text of the files that it is given. */
  prints?: true;
  /** Its first operand is a pattern. */
  searches?: true;
  /** What it does depends wholly on its operands, so a rule that names some covers no others. */
  exact?: true;
  /** The operands that a rule must spell out. */
  risky?(operand: string, index: number): boolean;
}

/** Single letters may be combined, and followed by a number or a range. */
const options = (letters: string, ...long: string[]): RegExp =>
  new RegExp(`^(-(?=.)[${letters}]*[\\d,]*|--(${long.join('|')})?)$`);
const anyOf = (...patterns: string[]): RegExp => new RegExp(`^(${patterns.join('|')})$`);
const NONE = /^(?!)/;
const noOperands = ({ length }: string[]): boolean => length === 0;
const verbsOtherThan =
  (safe: RegExp): KnownProgram['risky'] =>
  (operand, index) =>
    index === 0 && !safe.test(operand);

/** The options of `git diff`, `show` and `log` that make them print the text of files. */
export const GIT_PATCH = anyOf(
  '-[puW]|-U\\d*',
  '--(patch|unified=\\d+|word-diff(=\\w+)?|color-words|function-context|check)',
);
/** Those that print something else in its place. */
export const GIT_SUMMARY = anyOf(
  '-s',
  '--((short|num)?stat(=\\d+)?|name-only|name-status|(compact-)?summary|raw|no-patch|quiet)',
);
/** Those that change only the form of the output. `%G` would run the program that checks signatures. */
export const GIT_FORM = anyOf(
  '-[bwRz]|-M\\d*%?',
  '--(no-(color|ext-diff|textconv|renames|prefix)|color(=\\w+)?|find-renames(=\\d+%?)?|exit-code|minimal|patience|histogram)',
  '--ignore-(all-space|space-change|space-at-eol|cr-at-eol|blank-lines)',
  '--(oneline|graph|(no-)?decorate(=\\w+)?|abbrev-commit|pretty|(format|pretty)=(?!.*%\\W?G).*|date=.*)',
);
const GIT_OUTPUT = [GIT_PATCH, GIT_SUMMARY, GIT_FORM].map(({ source }) => source).concat('--', '--diff-filter=\\w+');
const GIT_HISTORY = [
  '-n?\\d+|-i|-[SG].+',
  '--(all|branches|tags|remotes|follow|reverse|(no-)?merges|first-parent|left-right|(topo|date)-order)',
  '--(since|until|after|before|author|committer|grep|max-count|skip)=.*',
];

const SEARCH = [
  'color=\\w+|line-number|ignore-case|fixed-strings|count|files-with-matches|word-regexp|invert-match',
  'only-matching|(no|with)-filename|quiet|((after|before)-)?context=\\d+|max-count=\\d+',
];
/** A letter that takes a value ends its group, so that no word is taken for an option when it is a value. */
function search(letters: string, valued: string, ...long: string[]): KnownProgram {
  return {
    flags: anyOf(`-[${letters}]+`, `-[${letters}]*[ABCm]?\\d+`, '--', `--(${[...SEARCH, ...long].join('|')})`),
    valued: anyOf(`-[${letters}]*[ABCem]`, valued),
    readOnly: true,
    prints: true,
    searches: true,
  };
}
const GREP = search(
  'EFGHIPachilnoqrsvwx',
  '--(in|ex)clude|--exclude-dir',
  'extended-regexp|recursive|(include|exclude|exclude-dir)=.*',
);
const RIPGREP = search(
  'FHINPSUacilnopqsuvwx',
  '-[gtTM]|--(i?glob|type(-not)?|sort|max-(depth|columns))',
  'files|hidden|no-ignore(-vcs)?|(no-)?heading|column|smart-case|multiline|pcre2|trim|no-messages',
  '(i?glob|type(-not)?|sort|max-(depth|columns))=.*',
);

const REFSPEC_THAT_FORCES = /^[+:]/;
const SEQUENCER = ['continue', 'no-edit', 'quiet'];

/** By name, and for git by subcommand. */
export const PROGRAMS = new Map<string, KnownProgram>([
  ['pwd', { flags: options('LP'), readOnly: true }],
  ['true', { flags: options(''), readOnly: true }],
  ['echo', { flags: /^/, readOnly: true }],
  ['which', { flags: options('a'), readOnly: true }],
  ['ls', { flags: options('1AFRSadhilprst', 'all', 'color=\\w+'), readOnly: true }],
  ['cat', { flags: options('AETbenstv'), readOnly: true, prints: true }],
  ['nl', { flags: /^-ba$/, readOnly: true, prints: true }],
  ['sed', { flags: /^-[nEr]+$/, readOnly: ([script = '']) => /^\d+(,(\d+|\$))?p$/.test(script), prints: true }],
  ['head', { flags: options('cnq'), readOnly: true, prints: true }],
  ['tail', { flags: options('cnq'), readOnly: true, prints: true }],
  ['wc', { flags: options('clmw'), readOnly: true }],
  ['sort', { flags: options('fhknruV'), readOnly: true, prints: true }],
  // Its second operand is a file to write.
  ['uniq', { flags: /^-[cdu]+$/, readOnly: noOperands }],
  [
    'find',
    {
      flags: /^-(not|o|or|a|and|prune|print0?|empty)$/,
      valued: /^-(i?name|i?path|type|m(ax|in)depth|size|mtime|mmin)$/,
      readOnly: true,
    },
  ],
  ['grep', GREP],
  ['egrep', GREP],
  ['fgrep', GREP],
  ['rg', { ...RIPGREP, flags: anyOf(RIPGREP.flags.source, '-[gtT].+') }],
  ['rm', { flags: options('fv'), exact: true }],
  ['mv', { flags: options('nv'), exact: true }],
  ['cp', { flags: options('npv'), exact: true }],
  [
    'curl',
    {
      flags: options('ILSfisv', 'silent|show-error|fail|head|include|location|compressed|verbose'),
      valued: /^(-[ILSfisv]*[Hmw]|--(header|max-time|connect-timeout|retry|write-out))$/,
      exact: true,
    },
  ],

  [
    'git status',
    {
      flags: anyOf(
        '-[bsz]*(u(no|normal|all)?)?',
        '--',
        '--(short|long|branch|ignored|porcelain(=v?[12])?|untracked-files(=\\w+)?)',
      ),
      readOnly: true,
    },
  ],
  ['git diff', { flags: anyOf(...GIT_OUTPUT, '--(cached|staged|merge-base)'), readOnly: true }],
  ['git show', { flags: anyOf(...GIT_OUTPUT, '-\\d+'), readOnly: true }],
  [
    'git log',
    { flags: anyOf(...GIT_OUTPUT, ...GIT_HISTORY), valued: /^(-[nSG]|--(since|until|author|grep))$/, readOnly: true },
  ],
  ['git grep', search('EFGHIPachilnoqvw', '--max-depth', 'cached|untracked|heading|break|name-only')],
  ['git blame', { flags: options('Lsw', 'date=.*'), readOnly: true }],
  [
    'git branch',
    { flags: /^(-[arv]+|--(show-current|list|all|remotes|(no-)?merged|contains|sort=.*))$/, readOnly: noOperands },
  ],
  ['git ls-files', { flags: options('cdmo', 'exclude-standard|others|cached|modified'), readOnly: true }],
  [
    'git rev-parse',
    { flags: options('q', 'abbrev-ref|short|show-toplevel|verify|is-inside-work-tree'), readOnly: true },
  ],
  [
    'git remote',
    { flags: /^(-v|--verbose)$/, readOnly: noOperands, risky: verbsOtherThan(/^(add|show|get-url|update)$/) },
  ],
  ['git add', { flags: options('ANnuv', 'all|update|intent-to-add|dry-run') }],
  [
    'git commit',
    { flags: options('aqs', 'all|quiet|signoff|allow-empty|no-edit|message=[^]*'), valued: /^(-[aqs]*m|--message)$/ },
  ],
  ['git switch', { flags: options('cqt', 'create|track|detach|quiet') }],
  ['git checkout', { flags: /^(-[bqt]|--(track|detach|quiet))$/ }],
  [
    'git fetch',
    { flags: options('pqtv', 'all|tags|prune|quiet|depth=\\d+'), risky: (ref) => REFSPEC_THAT_FORCES.test(ref) },
  ],
  [
    'git pull',
    { flags: options('qrv', '(no-)?rebase|ff-only|no-edit|quiet'), risky: (ref) => REFSPEC_THAT_FORCES.test(ref) },
  ],
  [
    'git push',
    {
      flags: options('nquv', 'set-upstream|tags|follow-tags|dry-run|quiet'),
      risky: (ref) => REFSPEC_THAT_FORCES.test(ref),
    },
  ],
  ['git merge', { flags: options('q', 'no-ff|ff-only|squash|no-commit', ...SEQUENCER), valued: /^-m$/ }],
  ['git rebase', { flags: options('q', ...SEQUENCER) }],
  ['git cherry-pick', { flags: options('nx', ...SEQUENCER) }],
  ['git revert', { flags: options('n', ...SEQUENCER) }],
  [
    'git stash',
    {
      flags: options('qu', 'include-untracked|keep-index|quiet'),
      valued: /^-m$/,
      risky: verbsOtherThan(/^(push|save|pop|apply|list|show)$/),
    },
  ],
  ['git tag', { flags: options('aln', 'list|sort=.*'), valued: /^-m$/ }],
  ['git worktree', { flags: options('bq', 'detach|porcelain'), risky: verbsOtherThan(/^(add|list)$/) }],
  ['git mv', { flags: NONE }],
  ['git init', { flags: options('bq', 'quiet') }],
  ['git describe', { flags: options('', 'tags|always|dirty|abbrev=\\d+') }],
  ['git merge-base', { flags: options('', 'is-ancestor') }],
]);

const names = (list: string): Set<string> => new Set(list.split(' '));

/** These subcommands of git discard work or change its settings by their nature. They have no safe options. */
export const GIT_DISCARDING = names('clean config reset restore rm');
/** These print files in ways that Logos cannot try out first. */
export const GIT_PRINTING = names(
  'archive cat-file diff-files diff-index diff-tree format-patch range-diff whatchanged',
);

/** They print their version without loading anything from the project. `cargo`, `go`, `pnpm` and `yarn` do not. */
export const HAS_PLAIN_VERSION = names(
  'bash bun cc clang cmake curl deno docker g++ gcc git java make node npm perl php python python3 rg ruby',
);
export const VERSION_OPTION = new Map([
  ...['bun', 'node', 'npm', 'perl', 'php', 'ruby'].map((name): [string, string] => [name, '-v']),
  ['python', '-V'],
  ['python3', '-V'],
  ['java', '-version'],
]);

/** They run the script or the code that they are given. */
export const INTERPRETER = /^(node|tsx|python[\d.]*|py|ruby|perl|php|bash|sh|zsh|pwsh|powershell)$/;
/** They run the rest of their arguments as a command. */
export const WRAPPERS = names('command env exec nice nohup sudo time timeout xargs');
/** They run a project's own code, or a package's. The number is how many words say what they do. */
export const PROJECT_TOOLS = new Map<string, number>([
  ...[...names('biome eslint jest mocha mypy prettier pyright pytest rspec ruff tsc vitest')].map(
    (name): [string, number] => [name, 1],
  ),
  ...[
    ...names(
      'bun bundle bunx cargo composer dart deno docker dotnet flutter go gradle gradlew just make mix mvn next npm npx',
    ),
    ...names('pip pip3 pipenv playwright pnpm poetry rails rake swift uv uvx vite yarn'),
  ].map((name): [string, number] => [name, 2]),
  ['gh', 3],
  ['kubectl', 3],
]);

/** The options of any other program cannot be listed. These are the usual names of those that do harm. */
const HARMFUL_OPTIONS = [
  ...names('--force --force-with-lease --hard --delete --mirror --no-verify --exec --eval --output --config --pre'),
  ...names(
    '--to-command --checkpoint-action --in-place --script-shell --node-options --use-compress-program --volumes',
  ),
];
const HARMFUL_LETTERS = new Map<string, RegExp>([
  ['go', /^--?(exec|toolexec|vettool)/],
  ['node', /^-(e|p|pe|r)$/],
  ...['bash', 'sh', 'zsh', 'python', 'python3'].map((name): [string, RegExp] => [name, /^-[a-zA-Z]*c/]),
]);
export const HARMFUL_VERB =
  /^(delete|destroy|down|drop|kill|prune|publish|purge|remove|reset|rm|rmi|uninstall|unpublish)$/;

export function isHarmfulOption(program: string, word: string): boolean {
  // Many programs accept the start of a long option for the whole.
  const [option = ''] = word.split('=', 1);
  const isLong = option.length > 3 && HARMFUL_OPTIONS.some((name) => name.startsWith(option));
  return isLong || (HARMFUL_LETTERS.get(program)?.test(word) ?? false);
}
