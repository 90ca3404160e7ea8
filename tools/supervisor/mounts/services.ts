/** The supervisor's side of the `mounts.*` services. Each stores what the person decided before anything acts on it. */

import { LogosError } from '../../../router/base/errors';
import { implement, type Tool } from '../../../router/peer/tool';
import { type Choices, choicesPath, updateChoices } from '../../lib/config/servers/choices';
import { mountId, nameKey, rivalId } from '../../lib/config/servers/names';
import { nameAndSource } from '../../lib/config/servers/wording';
import {
  addMount,
  decideMount,
  followEditorFile,
  giveInputs,
  listMounts,
  type Mount,
} from '../../lib/contracts/mounts';
import { quote } from '../../lib/text/escape';
import type { Workspace } from '../../lib/workspace/workspace';
import { mountedListings } from './listings';
import type { Mounts } from './mounts';

export function mountServices(workspace: Workspace, mounts: Mounts): Tool[] {
  const own = choicesPath(workspace);
  const current = (): Mount[] => {
    mounts.reload();
    return mounts.list();
  };
  const choose = (change: (choices: Choices) => void, restart?: string): Mount[] => {
    updateChoices(workspace, change);
    mounts.reload();
    if (restart) mounts.restartIfDown(mountId(restart));
    return mounts.list();
  };
  const unmount = (choices: Choices, name: string): void => {
    choices.mounted = choices.mounted.filter((other) => nameKey(other.name) !== nameKey(name));
  };

  return [
    implement(listMounts, async ({ awaiting }, { signal }) => {
      mounts.reload();
      await mounts.changed.until(() => !awaiting || !mounts.starting().includes(awaiting), { abort: signal });
      return mounts.list();
    }),

    implement(addMount, ({ name, entry, replace }) => {
      const inUse = ({ id, state }: Mount): boolean =>
        id.toLowerCase() === nameKey(name) && (state === 'running' || state === 'starting');
      const holder = replace ? undefined : current().find(inUse);
      if (holder) {
        const held = holder.source === own ? `an earlier "logos mount"` : nameAndSource(holder);
        const message = `The name ${quote(name)} is held by ${holder.id}, from ${held}. Choose another name, or add --replace.`;
        throw new LogosError('Rejected', message, mounts.refuse(rivalId(name, own), 'conflict', message, holder.id));
      }
      return choose((choices) => {
        unmount(choices, name);
        choices.mounted.push({ name, entry });
        choices.preferred[nameKey(name)] = own;
        for (const { digest } of mountedListings(workspace, { mounted: [{ name, entry }] }))
          delete choices.consent[digest];
      }, name);
    }),

    implement(decideMount, ({ digest, allow }) => {
      const mount = current().find(({ listing }) => listing?.digest === digest);
      if (!mount)
        throw new LogosError('Changed', 'The server has changed since it was shown to you. Look at it again.');
      return choose(
        (choices) => {
          if (allow) choices.preferred[nameKey(mount.name)] = mount.source;
          if (mount.source === own) {
            if (!allow) unmount(choices, mount.name);
            return;
          }
          const entryDigest = mounts.entryDigestOf(digest);
          delete choices.consent[entryDigest];
          choices.consent[allow ? digest : entryDigest] = allow;
        },
        allow ? mount.name : undefined,
      );
    }),

    implement(giveInputs, ({ digest, values }) => {
      mounts.catalogue.inputs.set(digest, values);
      return current();
    }),

    implement(followEditorFile, ({ path }) =>
      choose((choices) => {
        choices.editorFile = path;
      }),
    ),
  ];
}
