/** The bodies of S-Bus requests. Clients may send null for whatever is optional. */
import * as z from 'zod';

const name = (maxBytes: number): z.ZodString =>
  z
    .string()
    .min(1)
    .refine((text) => Buffer.byteLength(text) <= maxBytes, `use at most ${maxBytes} bytes`)
    .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'use no control characters');

export const Key = name(1024);
const Agent = name(256);
export const FreeText = z.string().max(16_384);
const Version = z.int().min(0);

const Read = z.object({ key: Key, version_at_read: Version });
/** Checked up to its first bad entry, since a report on each of a million would fill the memory. */
const ReadSet = z.preprocess((reads) => {
  const bad = Array.isArray(reads) ? reads.findIndex((read) => !Read.safeParse(read).success) : -1;
  return Array.isArray(reads) && bad >= 0 ? reads.slice(0, bad + 1) : reads;
}, z.array(Read));

export const ReadQuery = z.object({ agent_id: z.union([Agent, z.literal('')]).optional() });

export const CreateBody = z.object({
  key: Key,
  content: z.string(),
  goal_tag: FreeText.nullish(),
  owner: Agent.nullish(),
  agent_id: Agent.nullish(),
});

export const CommitBody = z
  .object({
    key: Key,
    agent_id: Agent,
    expected_version: Version.nullish(),
    expected_ver: Version.nullish(),
    delta: z.string().nullish(),
    content: z.string().nullish(),
    rationale: FreeText.nullish(),
    read_set: ReadSet.nullish(),
  })
  .transform((body, context) => {
    const either = <T>(field: string, value: T | null | undefined, alias: T | null | undefined): T => {
      const chosen = value ?? alias ?? undefined;
      if (chosen !== undefined && chosen === (alias ?? value)) return chosen;
      const message = chosen === undefined ? 'it is missing' : 'its alias has another value';
      context.addIssue({ code: 'custom', path: [field], message });
      return z.NEVER;
    };
    return {
      key: body.key,
      agent: body.agent_id,
      expected: either('expected_version', body.expected_version, body.expected_ver),
      content: either('delta', body.delta, body.content),
      rationale: body.rationale ?? undefined,
      reads: (body.read_set ?? []).map(({ key, version_at_read: version }) => ({ key, version })),
    };
  });

export const RollbackBody = z.object({ key: Key, target_version: Version, agent_id: Agent });

export const SessionBody = z.object({ agent_id: Agent });

export const OwnerBody = z.object({ key: Key, owner: Agent.nullable(), agent_id: Agent });
