/**
 * The build runs this first in each program. Left alone, zod compiles every schema at its first use, which for most is
 * also the last. Those that are used often go through `hot`.
 */
import * as z from 'zod';

z.config({ jitless: true });
