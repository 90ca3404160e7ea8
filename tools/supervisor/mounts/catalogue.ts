/** All that is listed for a workspace, kept up to date, and what the person has said about it. */
import { messageOf } from '../../../router/base/errors';
import { isKeyVariable } from '../../lib/config/environment';
import { choicesPath, readChoices } from '../../lib/config/servers/choices';
import { type Workspace, workspaceFile } from '../../lib/workspace/workspace';
import { type Contents, mountedListings, readSource, type Source, sourcesOf } from './listings';
import { type Decision, plan } from './plan';
import { FileWatch } from './watch';

export class Catalogue {
  /** The values of inputs, by the digest of their listing. They are never written down. */
  readonly inputs = new Map<string, Record<string, string>>();
  private readonly lastGood = new Map<string, Contents>();
  private readonly watch: FileWatch;

  constructor(
    private readonly workspace: Workspace,
    changed: () => void,
  ) {
    this.watch = new FileWatch(changed);
  }

  /** It never throws: the supervisor must run whatever is wrong with these files. */
  read(): Decision[] {
    const { workspace, inputs } = this;
    try {
      const choices = readChoices(workspace);
      const sources = sourcesOf(workspace, choices);
      this.watch.follow([...sources.map(({ path }) => path), workspaceFile(workspace.stateDir)]);
      const files = sources.map((source) => this.readOrKeep(source));
      const listings = [...mountedListings(workspace, choices), ...files.flatMap((file) => file.listings)];
      const isKey = (name: string): boolean => isKeyVariable(name, workspace.home);
      const mistakes = files.flatMap((file) => file.mistakes);
      return plan({ listings, mistakes }, { ...choices, inputs, env: process.env, isKey });
    } catch (error) {
      const { mistakes } = unreadable(choicesPath(workspace), error);
      return plan({ listings: [], mistakes }, { consent: {}, preferred: {}, inputs, env: {}, isKey: () => true });
    }
  }

  /** A file that is saved in the middle of an edit takes down none of its servers. */
  private readOrKeep(source: Source): Contents {
    try {
      const contents = readSource(source);
      this.lastGood.set(source.path, contents);
      return contents;
    } catch (error) {
      return { ...unreadable(source.path, error), listings: this.lastGood.get(source.path)?.listings ?? [] };
    }
  }
}

function unreadable(source: string, error: unknown): Contents {
  const message = messageOf(error);
  const problem = message.includes(source) ? message : `${source} cannot be read: ${message}.`;
  return {
    listings: [],
    mistakes: [{ name: '', source, line: Number(/, line (\d+):/.exec(message)?.[1] ?? 1), problem }],
  };
}
