/** The S-Bus interface: each route, its rule, and its answer in the field names that S-Bus clients know. */
import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import { explain } from '../../router/base/errors';
import type { Ledger, Shard } from './ledger';
import { ShardRejection } from './rejection';
import { CommitBody, CreateBody, OwnerBody, ReadQuery, RollbackBody, SessionBody } from './requests';
import { commit, create, forget, read, setOwner } from './rules';
import type { ShardStore } from './store';
import { contentAt } from './versions';

/** Plain text if it is a string, and else JSON. */
export type ResponseBody = ShardRejection | object | string;

export interface Route {
  method: 'GET' | 'POST';
  path: string;
  /** The status of an answer that is no rejection. */
  status?: number;
  /** `input` is the body of a POST or the query of a GET, and `rest` what the `*` of the path matched. */
  answer(input: unknown, rest: string): ResponseBody | Promise<ResponseBody>;
}

function validated<Input>(
  schema: z.ZodType<Input>,
  answer: (input: Input, rest: string) => Promise<ResponseBody>,
): Route['answer'] {
  return (input, rest) => {
    const parsed = schema.safeParse(input);
    return parsed.success ? answer(parsed.data, rest) : new ShardRejection('BadRequest', `${explain(parsed.error)}.`);
  };
}

export function routes(store: ShardStore): Route[] {
  const committing = validated(CommitBody, async (request) => {
    const shard = await store.run((tx) => commit(tx, request));
    return shard instanceof ShardRejection ? shard : { new_version: shard.version, shard_id: shard.id };
  });
  const creating = validated(CreateBody, ({ key, content, goal_tag, owner = null, agent_id: agent = null }) => {
    const creation = { key, content, owner, agent, id: randomUUID(), goal: goal_tag ?? '', reads: [] };
    return store.run((tx) => create(tx, creation)).then(shardResponse);
  });
  const reading = validated(ReadQuery, async ({ agent_id }, key) =>
    shardResponse(await store.query((tx) => read(tx, key, agent_id))),
  );
  const rollingBack = validated(RollbackBody, async ({ key, target_version, agent_id: agent }) => {
    const content = await contentAt(store, key, target_version);
    if (content instanceof ShardRejection) return content;
    const rationale = `Rollback to version ${target_version}`;
    return shardResponse(await store.run((tx) => commit(tx, { key, content, rationale, agent, reads: [] })));
  });
  const beginning = validated(SessionBody, async ({ agent_id }) => {
    await store.run((tx) => forget(tx, agent_id));
    return { agent_id, status: 'created' };
  });
  const owning = validated(OwnerBody, ({ key, owner, agent_id }) =>
    store.run((tx) => setOwner(tx, key, owner, agent_id)).then(shardResponse),
  );
  const viewing = (view: (ledger: Ledger) => ResponseBody): Route['answer'] => {
    return () => store.query(({ ledger }) => view(ledger));
  };

  return [
    { method: 'POST', path: '/shard', status: 201, answer: creating },
    { method: 'GET', path: '/shard/*', answer: reading },
    { method: 'GET', path: '/shards', answer: viewing(keys) },
    { method: 'POST', path: '/commit', answer: committing },
    { method: 'POST', path: '/commit/v2', answer: committing },
    { method: 'POST', path: '/rollback', answer: rollingBack },
    { method: 'POST', path: '/session', answer: beginning },
    { method: 'POST', path: '/owner', answer: owning },
    { method: 'GET', path: '/stats', answer: viewing(stats) },
    { method: 'GET', path: '/metrics', answer: viewing(metrics) },
  ];
}

function shardResponse(shard: Shard | ShardRejection): ResponseBody {
  if (shard instanceof ShardRejection) return shard;
  return {
    key: shard.key,
    id: shard.id,
    version: shard.version,
    content: shard.content,
    owner: shard.owner,
    goal_tag: shard.goal,
    attempt_count: shard.version + shard.conflicts,
    conflict_count: shard.conflicts,
    delta_log_depth: shard.version,
    created_at: new Date(shard.createdAt).toISOString(),
    updated_at: new Date(shard.updatedAt).toISOString(),
  };
}

const keys = ({ shards }: Ledger): ResponseBody => ({ shards: [...shards.keys()], count: shards.size });

function totals({ shards }: Ledger): { commits: number; conflicts: number; cross: number } {
  const sum = { commits: 0, conflicts: 0, cross: 0 };
  for (const { version, conflicts, crossConflicts } of shards.values()) {
    sum.commits += version;
    sum.conflicts += conflicts;
    sum.cross += crossConflicts;
  }
  return sum;
}

function stats(ledger: Ledger): ResponseBody {
  const { commits, conflicts, cross } = totals(ledger);
  return {
    total_shards: ledger.shards.size,
    total_commits: commits,
    total_conflicts: conflicts,
    cross_shard_stale: cross,
    total_attempts: commits + conflicts,
    scr: conflicts === 0 ? 0 : conflicts / (commits + conflicts),
  };
}

function metrics(ledger: Ledger): string {
  const { commits, conflicts, cross } = totals(ledger);
  const metric = (name: string, type: string, help: string, value: number): string =>
    `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${name} ${value}\n`;
  return [
    metric('sbus_commits_total', 'counter', 'Commits that were accepted.', commits),
    metric('sbus_conflicts_total', 'counter', 'Commits that were refused as stale.', conflicts),
    metric('sbus_cross_stale_total', 'counter', 'Conflicts in which only other shards had moved on.', cross),
    metric('sbus_shards_total', 'gauge', 'Shards that exist.', ledger.shards.size),
  ].join('');
}
