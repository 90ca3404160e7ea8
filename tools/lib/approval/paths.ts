/** Which paths need the person's approval, and why. */
import { statSync } from 'node:fs';
import { basename, dirname, parse, relative, resolve, sep } from 'node:path';
import { isSecretFolder, looksSecret } from '../secrets/names';
import { attempt, isInside, realPath } from '../workspace/paths';
import { rootsOf, type Workspace } from '../workspace/workspace';
import { environmentSetup, gitSetup, repositoryOf, type Setup } from './setup';

export type PathUse = 'read' | 'write';

interface PathFacts {
  /** With every link followed. */
  real: string;
  outside: boolean;
  secret: boolean;
  /** Its name says that a write to it could start a program later, or widen approvals. */
  protected: boolean;
}

/** What programs load or run without being told to. A folder covers all that is in it. */
const PROTECTED_NAMES = [
  // Version control, and the managers of its hooks.
  String.raw`\.(git|hg|jj|svn|gitconfig|gitattributes|gitmodules|githooks|husky|lefthook(-local)?)`,
  String.raw`\.?lefthook(-local)?\.(ya?ml|toml|jsonc?)|\.pre-commit-config\.ya?ml|\.?prek\.toml|\.overcommit\.yml`,
  String.raw`\.(huskyrc|lintstagedrc|simple-git-hooks)(\.\w+)?|lint-staged\.config\.\w+`,
  // Shells, and what runs on entering a folder or on starting a common tool.
  String.raw`\.(bashrc|bash_(profile|login|logout|aliases)|profile|z(shrc|shenv|profile|login|logout)|[kc]shrc|tcshrc|xprofile)`,
  String.raw`(microsoft\.\w+_)?profile\.ps1|\.(envrc|direnv|autoenv|tool-versions|mise)|\.?mise(\.\w+)?\.toml`,
  String.raw`\.(ripgreprc|curlrc|wgetrc|gdbinit|lldbinit|yarnrc(\.yml)?|pnpmfile\.cjs|tmux\.conf)`,
  // Editors and agents.
  String.raw`\.(vscode|devcontainer(\.json)?|idea|zed|vim|vimrc|exrc|nvim\.lua|emacs(\.d)?|dir-locals\.el)|.+\.code-workspace`,
  String.raw`\.(logos|claude(\.json)?|codex|gemini|cursor|windsurf|opencode|aider\.conf\.yml)|opencode\.jsonc?|\.?mcp\.json`,
];
/** The tail allows for Windows, which ignores trailing dots and spaces, and a stream's name. */
const PROTECTED_NAME = new RegExp(`^(${PROTECTED_NAMES.join('|')})[. ]*(:.*)?$`, 'i');
const PROTECTED_FOLDER =
  /(^|\/)(\.config\/(git|fish|direnv|mise|nvim|autostart|systemd|opencode|code)|\.cargo\/config(\.toml)?|\.(github|clinerules)\/hooks|launchagents|start menu)(\/|$)/i;

/** The config may hold the tokens of MCP servers. The state folders hold the tokens of buses, and every transcript. */
const PRIVATE_IN_HOME = /^(config\.json|workspaces)/i;

/** It remembers what it has looked up, so it serves for judging one call. */
export class PathGuard {
  private readonly home: string;
  private otherRoots: string[] | undefined;
  private readonly setups = new Map<string | undefined, Promise<Setup | undefined>>();

  constructor(readonly workspace: Workspace) {
    this.home = realPath(workspace.home);
  }

  /** `path` is absolute. Both the name that it goes by and the file that it leads to count. */
  classify(path: string): PathFacts {
    const real = this.isOnForeignShare(path) ? resolve(path) : realPath(path);
    const names = [resolve(path), real].map((name) => this.fromRoot(name));
    const isProtected = (name: string): boolean =>
      PROTECTED_FOLDER.test(name) || name.split('/').some((part) => PROTECTED_NAME.test(part));
    const isSecret = (name: string): boolean =>
      this.isSecret(name) && (this.holdsOnlySecrets(name) || !this.isFolder(real));
    return {
      real,
      outside: this.rootOf(real) === undefined,
      secret: isSecret(resolve(path)) || isSecret(real),
      protected: this.isInHome(real) || names.some(isProtected),
    };
  }

  /** It follows no links, which makes it quick enough for every file that a search lists. */
  isSecret(path: string): boolean {
    return looksSecret(this.fromRoot(path)) || this.isPrivateInHome(path);
  }

  /** Whether it lies where a session's edits, and the commands that rules cover, ordinarily write. */
  isEditable(path: string): boolean {
    const facts = this.classify(path);
    return !facts.outside && !facts.protected;
  }

  /** Why this use of a path needs the person, in words that follow "which". */
  async riskOf(path: string, use: PathUse): Promise<string | undefined> {
    const facts = this.classify(path);
    if (use === 'write' && (await this.isProtected(facts))) return 'is protected';
    if (facts.secret) return 'looks like a secret';
    return facts.outside ? `is outside the workspace, at ${facts.real}` : undefined;
  }

  /** Besides the well-known names, this covers whatever the environment or git's config says to load or run. */
  async isProtected({ real, outside, protected: byName }: PathFacts): Promise<boolean> {
    if (byName || outside) return byName;
    const tops = new Set([this.workspace.root, dirname(real)].flatMap((folder) => repositoryOf(folder) ?? []));
    const setups = await Promise.all([undefined, ...tops].map((top) => this.setupOf(top)));
    const folder = dirname(real);
    // A root that holds programs holds much else too.
    const mayBeProgram = folder !== this.rootOf(real) || /^[a-z-]+$|\.(exe|cmd|bat|ps1)$/.test(basename(real));
    return setups.some(
      (setup) => setup?.files.includes(real) || (mayBeProgram && setup?.programFolders.includes(folder)),
    );
  }

  private holdsOnlySecrets(path: string): boolean {
    return isSecretFolder(this.fromRoot(path)) || this.isPrivateInHome(path);
  }

  private isPrivateInHome(path: string): boolean {
    return this.isInHome(path) && PRIVATE_IN_HOME.test(relative(this.home, path));
  }

  private isFolder(path: string): boolean {
    return !this.isOnForeignShare(path) && attempt(() => statSync(path).isDirectory()) === true;
  }

  private setupOf(top: string | undefined): Promise<Setup | undefined> {
    const setup =
      this.setups.get(top) ?? (top ? gitSetup(top) : Promise.resolve(environmentSetup(this.workspace.root)));
    this.setups.set(top, setup);
    return setup;
  }

  private rootOf(path: string): string | undefined {
    if (isInside(this.workspace.root, path)) return this.workspace.root;
    this.otherRoots ??= rootsOf(this.workspace).map((root) => realPath(root));
    return this.otherRoots.find((root) => isInside(root, path));
  }

  private fromRoot(path: string): string {
    return relative(this.rootOf(path) ?? sep, path).replaceAll(sep, '/');
  }

  /** A workspace may itself be a folder within `$LOGOS_HOME`, such as that of a skill. */
  private isInHome(path: string): boolean {
    if (!isInside(this.home, path)) return false;
    const root = this.rootOf(path);
    return !(root && root !== this.home && isInside(this.home, root));
  }

  /** To look at a path on another machine, Windows signs in there with the person's credentials. */
  private isOnForeignShare(path: string): boolean {
    const volume = (of: string): string => parse(resolve(of)).root.toLowerCase();
    return volume(path).startsWith('\\\\') && !rootsOf(this.workspace).map(volume).includes(volume(path));
  }
}
