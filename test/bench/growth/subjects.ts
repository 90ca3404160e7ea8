/** Every growth benchmark, in groups that can be run by name. */
import { agent } from './agent';
import { files } from './files';
import { history } from './history';
import { shards } from './shards';
import type { Subject } from './subject';
import { tools } from './tools';

const groups = { history, files, agent, tools, shards };

export const growths: Record<string, Subject[]> = {
  growth: Object.values(groups).flat(),
  ...Object.fromEntries(Object.entries(groups).map(([name, subjects]) => [`growth.${name}`, subjects])),
};
