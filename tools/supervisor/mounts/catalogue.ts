/** All that is listed for a workspace, kept up to date, and what the person has said about it. */
import * as z from 'zod';
import { LogosError, messageOf } from '../../../router/base/errors';
import { isKeyVariable } from '../../lib/config/environment';
import { type Choices, choicesPath, readChoices, updateChoices } from '../../lib/config/servers/choices';
import { type Workspace, workspaceFile } from '../../lib/workspace/workspace';
import { type Contents, type Listing, mountedListings, readSource, type Source, sourcesOf } from './listings';
import { type Decision, plan } from './plan';
import { FileWatch } from './watch';

export class Catalogue {
  /** The values of inputs, by the digest of their listing. They are never written down. */
  readonly inputs = new Map<string, Record<string, string>>();
  private readonly lastGood = new Map<string, Contents>();
  private readonly watch: FileWatch;
  private readonly scriptWatch: FileWatch;

  constructor(
    private readonly workspace: Workspace,
    changed: () => void,
  ) {
    this.watch = new FileWatch(changed);
    this.scriptWatch = new FileWatch(changed);
  }

  /** It never throws: the supervisor must run whatever is wrong with these files. */
  read(): Decision[] {
    const { workspace, inputs } = this;
    try {
      let choices = readChoices(workspace);
      const sources = sourcesOf(workspace, choices);
      this.watch.follow([...sources.map(({ path }) => path), workspaceFile(workspace.stateDir)]);
      const files = sources.map((source) => this.readOrLastGood(source));
      const listings = [...mountedListings(workspace, choices), ...files.flatMap((file) => file.listings)];
      this.scriptWatch.follow(listings.flatMap(({ scripts }) => scripts));
      if (!choices.coversScripts) choices = this.extendConsentToScripts(listings);
      const isKey = (name: string): boolean => isKeyVariable(name, workspace.home);
      const invalid = files.flatMap((file) => file.invalid);
      return plan({ listings, invalid }, { ...choices, inputs, env: process.env, isKey });
    } catch (error) {
      const { invalid } = unreadable(choicesPath(workspace), error);
      return plan({ listings: [], invalid }, { consent: {}, preferred: {}, inputs, env: {}, isKey: () => true });
    }
  }

  /** Consent that was given before it covered scripts holds for them as they are at the upgrade. */
  private extendConsentToScripts(listings: Listing[]): Choices {
    updateChoices(this.workspace, (choices) => {
      for (const { entryDigest, digest } of listings) if (choices.consent[entryDigest]) choices.consent[digest] = true;
      choices.coversScripts = true;
    });
    return readChoices(this.workspace);
  }

  /** A file that is saved in the middle of an edit takes down none of its servers. */
  private readOrLastGood(source: Source): Contents {
    try {
      const contents = readSource(source);
      this.lastGood.set(source.path, contents);
      return contents;
    } catch (error) {
      return { ...unreadable(source.path, error), listings: this.lastGood.get(source.path)?.listings ?? [] };
    }
  }
}

const AtLine = z.object({ data: z.object({ line: z.int() }) });

function unreadable(source: string, error: unknown): Contents {
  const message = messageOf(error);
  // A `LogosError` names the file already.
  const problem = error instanceof LogosError ? message : `${source} cannot be read: ${message}.`;
  const line = AtLine.safeParse(error).data?.data.line ?? 1;
  return {
    listings: [],
    invalid: [{ name: '', source, line, problem }],
  };
}
