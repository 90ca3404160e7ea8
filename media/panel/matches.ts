/** Marks the matches of Find in the rows that are drawn, and brings one into view. */

/** Keeps the matches marked as rows are drawn, until the returned function is called. */
export function markMatches(query: string): (() => void) | undefined {
  const rows = document.querySelector('.rows');
  if (!query || !rows) return undefined;
  const wanted = query.toLowerCase();
  const mark = (): void => {
    const marks = new Highlight();
    const texts = document.createTreeWalker(rows, NodeFilter.SHOW_TEXT);
    for (let node = texts.nextNode(); node; node = texts.nextNode()) {
      const text = node.textContent?.toLowerCase() ?? '';
      for (let at = text.indexOf(wanted); at !== -1; at = text.indexOf(wanted, at + wanted.length)) {
        marks.add(
          new StaticRange({ startContainer: node, startOffset: at, endContainer: node, endOffset: at + wanted.length }),
        );
      }
    }
    CSS.highlights.set('match', marks);
  };
  const observer = new MutationObserver(mark);
  observer.observe(rows, { childList: true, characterData: true, subtree: true });
  mark();
  return () => {
    observer.disconnect();
    CSS.highlights.clear();
  };
}

/** Scrolls to the first match in the row that was jumped to. The row may be taller than the view, and scroll inside. */
export function revealMatch(): void {
  const row = document.querySelector('.row.target');
  const match = [...(CSS.highlights.get('match') ?? [])].find(({ startContainer }) => row?.contains(startContainer));
  if (!match) return;
  const range = new Range();
  range.setStart(match.startContainer, match.startOffset);
  range.setEnd(match.endContainer, match.endOffset);
  for (let box = match.startContainer.parentElement; box; box = box.parentElement) {
    if (!/auto|scroll/.test(getComputedStyle(box).overflow)) continue;
    const [word, view] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    if (word.top < view.top || word.bottom > view.bottom) box.scrollTop += word.top - view.top - view.height / 2;
    if (word.left < view.left || word.right > view.right) box.scrollLeft += word.left - view.left - view.width / 2;
  }
}
