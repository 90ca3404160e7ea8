/** Scores as Markdown. */
import type { Score } from './attempt';

const row = (cells: (string | number)[]): string => `| ${cells.map((cell) => cell.toLocaleString('en')).join(' | ')} |`;

export const describeScore = ({ agent, task, solved, ending, rounds, calls, failedCalls }: Score): string =>
  `${task}, ${agent}: ${solved ? 'solved' : 'not solved'} (${ending}; rounds ${rounds}, calls ${calls}, failed ${failedCalls})`;

/** One row of totals for each agent. */
export function totals(scores: Score[]): string {
  const head = [
    'Agent',
    'Solved',
    'Rounds',
    'Input tokens',
    'Output tokens',
    'Calls',
    'Failed calls',
    'Ended by a limit',
  ];
  const rows = [...new Set(scores.map(({ agent }) => agent))].map((agent) => {
    const own = scores.filter((score) => score.agent === agent);
    const sum = (of: (score: Score) => number | boolean): number =>
      own.reduce((total, score) => total + Number(of(score)), 0);
    return [
      agent,
      `${sum(({ solved }) => solved)} of ${own.length}`,
      sum(({ rounds }) => rounds),
      sum(({ inputTokens }) => inputTokens),
      sum(({ outputTokens }) => outputTokens),
      sum(({ calls }) => calls),
      sum(({ failedCalls }) => failedCalls),
      sum(({ ending }) => ending !== 'ended'),
    ];
  });
  return [head, head.map(() => '---'), ...rows].map(row).join('\n');
}
