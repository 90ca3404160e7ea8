/** A session's refused writes: how many rounds in a row had one, and which of them the model may still confirm. */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { ToolOutput } from './output';
import { shardLabel } from './shard-reads';

export const CONFIRM_WRITE = 'confirm_write';
const REMEMBERED = 32;

const RefusableCall = z.object({ id: z.string(), name: z.string(), args: z.record(z.string(), z.unknown()) });
type RefusableCall = z.infer<typeof RefusableCall>;

const Grounds = z.object({ over: z.array(z.string()), placeholder: z.boolean().optional() });

export const Refusals = z.object({
  /** Earlier rounds with a refusal, since a write last went through or the person was asked. */
  rounds: z.int(),
  inThisRound: z.boolean(),
  /** Writes that were refused only `over` files or shards other than their targets, or over a placeholder in their text. */
  confirmable: z.array(RefusableCall.extend({ targets: z.array(z.string()), ...Grounds.shape })),
});
export type Refusals = z.infer<typeof Refusals>;

/** Marks a call that confirms a refused write. `calledAs` is the name that the model used. */
export const Confirmation = Grounds.extend({ calledAs: z.string() });
type Confirmation = z.infer<typeof Confirmation>;

export const noRefusals = (): Refusals => ({ rounds: 0, inThisRound: false, confirmable: [] });

export const isStale = (code: string | undefined): boolean => code === 'VersionMismatch' || code === 'CrossShardStale';

/**
 * A call of confirm_write becomes the write that it names. Making the very same call again confirms it too, unless it
 * held a placeholder: a model that only repeats itself has not said that it means to lose those lines.
 */
export function resolveConfirmation(
  refusals: Refusals,
  call: RefusableCall,
): RefusableCall & { confirms?: Confirmation } {
  const index = refusals.confirmable.findIndex(({ id, name, args, placeholder }) =>
    call.name === CONFIRM_WRITE
      ? call.args.call === id
      : !placeholder && call.name === name && isDeepStrictEqual(call.args, args),
  );
  const [refused] = index === -1 ? [] : refusals.confirmable.splice(index, 1);
  if (!refused) return call;
  const { name, args, over, placeholder } = refused;
  return { id: call.id, name, args, confirms: { calledAs: call.name, over, ...(placeholder && { placeholder }) } };
}

export function noteOutcome(
  refusals: Refusals,
  { id, name, args }: RefusableCall,
  { code, details, delivered, shards = [] }: Pick<ToolOutput, 'code' | 'details' | 'delivered' | 'shards'>,
): void {
  dropConfirmable(
    refusals,
    shards.map(({ key }) => shardLabel(key)),
  );
  if (isStale(code) && details?.targets) refusals.inThisRound = true;
  else if (delivered?.some(({ after }) => after === 'edit') || shards.some(({ own }) => own)) refusals.rounds = 0;
  const placeholder = code === 'Placeholder';
  if ((code !== 'CrossShardStale' && !placeholder) || !details?.targets) return;
  const over = details.stale?.map(({ path }) => path) ?? [];
  refusals.confirmable.push({ id, name, args, targets: details.targets, over, ...(placeholder && { placeholder }) });
  if (refusals.confirmable.length > REMEMBERED) refusals.confirmable.shift();
}

/** The model has been shown newer text of these paths. A refused write to one could overwrite that text, so it cannot be confirmed. */
export function dropConfirmable(refusals: Refusals, paths: string[]): void {
  refusals.confirmable = refusals.confirmable.filter(({ targets }) => !targets.some((path) => paths.includes(path)));
}

export function noteRound(refusals: Refusals): void {
  if (refusals.inThisRound) refusals.rounds++;
  refusals.inThisRound = false;
}

export function noteAsked(refusals: Refusals): void {
  refusals.rounds = 0;
}
