/** The rules that both halves of the session panel, the extension and the webview, must apply alike. */

/** The largest image that can be attached. Readers take one byte more, which is enough to tell that one is too large. */
export const MAX_IMAGE_BYTES = 20 * 1024 * 1024;

/** Sorts the rows of a transcript. Rows with the same `order` stay as they came. */
export const inOrder = <Row extends { order: number }>(rows: Iterable<Row>): Row[] =>
  [...rows].sort((a, b) => a.order - b.order);
