/** Tokens, cache hits, cost, and how full the context is. */
import type { JSX } from 'preact';
import { dollars, tokens } from '../../tools/lib/display/format';
import type { Overview } from './messages';

const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;

export function UsageLine({ overview }: { overview: Overview | undefined }): JSX.Element {
  const { usage, context } = overview ?? {};
  return (
    <div class="usage">
      {usage && usage.input > 0 && (
        <span title={`${usage.input} tokens in, ${usage.cached} of them from the cache, and ${usage.output} out`}>
          {tokens(usage.input)} in{usage.cached > 0 && ` (${percent(usage.cached, usage.input)} cached)`} ·{' '}
          {tokens(usage.output)} out
          {usage.cost !== undefined && ` · ${dollars(usage.cost)}`}
        </span>
      )}
      {context?.window ? (
        <label class="context" title={`${context.tokens} of ${context.window} tokens`}>
          Context {percent(context.tokens, context.window)}
          <progress value={context.tokens} max={context.window} />
        </label>
      ) : (
        context && <span class="context">Context {tokens(context.tokens)}</span>
      )}
    </div>
  );
}
