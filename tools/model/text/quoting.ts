/** Tells from the Markdown before a position whether the model is quoting there. */

const FENCE = /^[ \t>]*(`{3,}|~{3,})(.*)$/gm;

/** Where the code block that is still open at the end of `before` begins. */
export function openFence(before: string): number | undefined {
  let open: { at: number; mark: string } | undefined;
  for (const { 1: mark = '', 2: rest = '', index } of before.matchAll(FENCE)) {
    if (!open && !rest.includes('```')) open = { at: index, mark };
    else if (open && mark.startsWith(open.mark) && !rest.trim()) open = undefined;
  }
  return open?.at;
}

/** In a code span, in quotation marks, in a block quote or a table, or indented as code. */
export function isQuotedInline(before: string): boolean {
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const inCodeSpan = (line.match(/`+/g)?.length ?? 0) % 2 === 1;
  return (
    inCodeSpan ||
    /^\s*[>|]/.test(line) ||
    /(^|\s)["'“‘]$/.test(line.slice(-2)) ||
    /\n\n( {4}|\t)$/.test(before.slice(-6))
  );
}

export const isQuoted = (before: string): boolean => openFence(before) !== undefined || isQuotedInline(before);
