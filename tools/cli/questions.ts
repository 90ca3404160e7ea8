/** Puts a session's question to the person in a terminal, or tells them how to answer it later. */
import type { Command } from '../lib/contracts/session';
import type { OpenQuestion } from '../lib/transcript/state';
import { CHOICES } from '../lib/transcript/wording';
import { isYes, print, prompt } from './terminal';

export function howToAnswer(session: string, { kind }: Pick<OpenQuestion, 'kind'>): string {
  const [yes, no] = CHOICES[kind];
  return `${yes}: logos approve ${session}${kind === 'question' ? ' "ANSWER"' : ''}\n${no}: logos deny ${session}`;
}

/** Resolves with undefined if the question was answered elsewhere first. */
export async function askPerson(
  { seq: ask, kind, rule, options = [] }: OpenQuestion,
  signal: AbortSignal,
): Promise<Command | undefined> {
  if (kind === 'question') {
    for (const [index, option] of options.entries()) print(`  ${index + 1}. ${option}`);
    const text = await prompt('Your answer: ', signal);
    return text === undefined
      ? undefined
      : { type: 'answer', ask, yes: text !== '', text: options[Number(text) - 1] ?? text };
  }
  const [yes, no] = CHOICES[kind];
  const said = await prompt(
    `[y] ${yes}  ${rule ? `[a] Always allow "${rule}"  ` : ''}[n] ${no}, or type a reason: `,
    signal,
  );
  if (said === undefined) return undefined;
  if (isYes(said)) return { type: 'answer', ask, yes: true };
  if (/^a(lways)?$/i.test(said) && rule) return { type: 'answer', ask, yes: true, rule };
  return { type: 'answer', ask, yes: false, text: /^(no?)?$/i.test(said) ? undefined : said };
}
