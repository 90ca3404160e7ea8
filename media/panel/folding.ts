/** Which rows the person has opened or closed. It outlives the rows, which are drawn only while in view. */
import { useLayoutEffect, useState } from 'preact/hooks';

/** `all` also lifts the limit on how many lines a row shows. */
type Fold = 'closed' | 'open' | 'all';

const folds = new Map<string, Fold>();
const drawn = new Map<string, (fold: Fold) => void>();

function setFold(id: string, fold: Fold): void {
  folds.set(id, fold);
  drawn.get(id)?.(fold);
}

export const unfold = (id: string): void => setFold(id, 'all');

export function useFold(id: string, byDefault: Fold): [Fold, (fold: Fold) => void] {
  const [, redraw] = useState<Fold>();
  useLayoutEffect(() => {
    drawn.set(id, redraw);
    return () => void drawn.delete(id);
  }, [id]);
  return [folds.get(id) ?? byDefault, (fold) => setFold(id, fold)];
}
