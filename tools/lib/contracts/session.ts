/** What a harness offers on the bus: the one way to change its session. */
import * as z from 'zod';
import { type Service, service } from '../../../router/peer/tool';
import { OverlapChoice, UndoScope } from '../changes/scope';
import { Attachment, Sender, Settings } from '../transcript/entries';
import { Image } from '../transcript/messages';
import { Delivery } from '../transcript/read-set';
import { SUPERVISOR } from './supervisor';

const PREFIX = 'session:';
export const MAX_INPUT_CHARACTERS = 4_000_000;
export const INPUT_TOO_LONG = 'A message may have at most 4,000,000 characters. Put the text in a file, and name that.';

export const harnessId = (session: string): string => `${PREFIX}${session}`;

export const sessionOfNode = (id: string): string | undefined =>
  id.startsWith(PREFIX) ? id.slice(PREFIX.length) : undefined;

export const Command = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('input'),
    text: z.string().max(MAX_INPUT_CHARACTERS, INPUT_TOO_LONG),
    attachments: z.array(Attachment).optional(),
    /** Put into the session's blobs beforehand. */
    images: z.array(Image).optional(),
    delivered: z.array(Delivery).optional(),
    sender: Sender.optional(),
    yes: z.boolean().optional(),
    /** Changed along with the message. */
    settings: Settings.optional(),
  }),
  /** Takes back the queued message whose seq is `input`. */
  z.object({ type: z.literal('withdraw'), input: z.int() }),
  z.object({ type: z.literal('settings'), ...Settings.shape }),
  /** `ask` is the seq of the question, so an answer can never land on a later one. `rule` is "always allow". */
  z.object({
    type: z.literal('answer'),
    ask: z.int(),
    yes: z.boolean(),
    text: z.string().optional(),
    rule: z.string().optional(),
  }),
  z.object({ type: z.literal('resume'), yes: z.boolean().optional(), automatic: z.boolean().optional() }),
  z.object({ type: z.literal('stop') }),
  z.object({ type: z.literal('undo'), scope: UndoScope, ...OverlapChoice.shape }),
]);
export type Command = z.infer<typeof Command>;

const Input = z.object({ id: z.string(), command: Command });

/** The seq of the latest entry once the command is durable. */
const Output = z.object({ seq: z.int() });

export function steering(session: string): Service<typeof Input, typeof Output> {
  return service({
    name: harnessId(session),
    description: 'Steers this session. A command counts once, however often its id is sent.',
    callers: ['observer', 'harness', SUPERVISOR],
    input: Input,
    output: Output,
  });
}
