/** Every growth benchmark. A name with a dot is a part of the one before the dot. */
import { agent } from './agent';
import { busViews } from './editor/bus';
import { project } from './editor/project';
import { providers } from './editor/providers';
import { sessionViews } from './editor/sessions';
import { setup } from './editor/setup';
import { steering } from './editor/steering';
import { inEditors } from './editor/window';
import { files } from './files';
import { history } from './history';
import { outside } from './outside';
import { nats, shards } from './shards';
import { type Growth, inSandboxes } from './subject';
import { tools } from './tools';

function named<Item>(name: string, run: (subjects: Item[]) => Growth, parts: Record<string, Item[]>) {
  const each = Object.entries(parts).map(([part, subjects]) => [`${name}.${part}`, run(subjects)]);
  return { [name]: run(Object.values(parts).flat()), ...Object.fromEntries(each) };
}

export const growths: Record<string, Growth> = {
  ...named('growth', inSandboxes, { history, files, agent, tools, shards, nats, outside }),
  ...named('editorGrowth', inEditors, { project, sessions: sessionViews, bus: busViews, steering, providers, setup }),
};
