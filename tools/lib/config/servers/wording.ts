/** How a server is shown to the person who is asked to allow it, with every invisible character spelled out. */
import { quote } from '../../text/escape';
import type { Server } from './entry';

/** Where a server is listed. */
export interface ListingLocation {
  name: string;
  source: string;
  line: number;
}

export const nameAndSource = ({ name, source, line }: ListingLocation): string =>
  `${quote(name)} (${source}, line ${line})`;

/** Everything that consent covers, a line for each part. */
export function describeServer({ transport, trustReadOnlyHints }: Server): string[] {
  const pairs = (label: string, values: Record<string, string | null>): string[] =>
    Object.entries(values).map(([name, value]) => `${label} ${quote(name)}=${quote(value ?? '')}`);
  const lines =
    transport.type === 'stdio'
      ? [
          `Runs ${[transport.command, ...transport.args].map(quote).join(' ')}`,
          `in ${quote(transport.cwd)}`,
          ...pairs('with', transport.env),
          ...(transport.envFile ? [`with the variables in ${quote(transport.envFile)}`] : []),
        ]
      : [`Connects to ${quote(transport.url)}`, ...pairs('with the header', transport.headers)];
  return trustReadOnlyHints ? [...lines, 'The tools that it marks as read-only are called without asking.'] : lines;
}
