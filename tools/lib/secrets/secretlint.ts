/**
 * Finds the tokens of known services with secretlint's rules. They are run directly: its engine is asynchronous, and its
 * profiler keeps a record of every run for as long as the process lives.
 */
import { looksGenerated, type Span } from './assignments';

/** The part of secretlint's rule interface that these rules use. */
interface SecretlintRule {
  meta: { id: string };
  create(context: RuleContext, options: object): { file?(source: { content: string; filePath?: string }): unknown };
}

interface RuleContext {
  createTranslator(messages: object): unknown;
  report(finding: { range: readonly number[] }): void;
}

/**
 * These report a whole file, URL or key, or a shifted range. The other finders take just the secret in each. The last
 * one lets a comment in the text turn the rules off.
 */
const LEFT_OUT = /-(aws|gcp|basicauth|database-connection-string|privatekey|filter-comments)$/;

/** Every token has such a run. Most texts have none, and so never load the rules. */
const CANDIDATE = /[\w-]{20,}/g;
/** The most that a token, such as the URL of a webhook, reaches beyond that run. */
const REACH = { before: 200, after: 1500 };

let scan: ((content: string) => Span[]) | undefined;

function loadRules(): (content: string) => Span[] {
  const { rules }: { rules: SecretlintRule[] } = require('@secretlint/secretlint-rule-preset-recommend');
  let found: Span[] = [];
  const context: RuleContext = {
    createTranslator: () => () => undefined,
    report: ({ range: [start = 0, end = 0] }) => void found.push({ start, end }),
  };
  const handlers = rules.filter(({ meta }) => !LEFT_OUT.test(meta.id)).map((rule) => rule.create(context, {}));
  return (content) => {
    found = [];
    for (const handler of handlers) handler.file?.({ content, filePath: 'output' });
    return found;
  };
}

export function serviceTokens(text: string): Span[] {
  const regions: Span[] = [];
  for (const { 0: run, index } of text.matchAll(CANDIDATE)) {
    if (/^[\da-f-]+$/.test(run) || !looksGenerated(run)) continue;
    const [start, end] = [Math.max(0, index - REACH.before), index + run.length + REACH.after];
    const last = regions.at(-1);
    if (last && start <= last.end) last.end = end;
    else regions.push({ start, end });
  }
  return regions.flatMap(({ start: from, end: to }) => {
    scan ??= loadRules();
    return scan(text.slice(from, to)).map(({ start, end }) => ({ start: from + start, end: from + end }));
  });
}
