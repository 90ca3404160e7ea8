/** The environment of the person for whom a call is made. */

import type { Call } from '../../router/peer/call';
import { contextOf } from '../lib/calls/context';

/** A caller that sends none gets that of whoever started the bus. */
export function environmentOf(call: Call): NodeJS.ProcessEnv {
  return contextOf(call, 'environment') ?? process.env;
}
