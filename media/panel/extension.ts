/** The webview's only way out: messages to and from the extension, and what the editor remembers across a reload. */
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Action, Remembered, ToExtension, ToWebview } from './messages';

declare function acquireVsCodeApi(): {
  postMessage(message: ToExtension): void;
  getState(): Remembered | undefined;
  setState(state: Remembered): void;
};

const api = acquireVsCodeApi();

export const session = document.body.dataset.session ?? '';
export const remembered: Remembered = recall();

/**
 * The editor saves a webview's state only now and then, so the extension stores each change too. Its copy is used
 * unless another window wrote it.
 */
function recall(): Remembered {
  const own = api.getState();
  const stored: Remembered | null = JSON.parse(decodeURIComponent(document.body.dataset.remembered ?? ''));
  if (own) return stored?.view === own.view && stored.at > own.at ? stored : own;
  const fresh: Remembered = {
    format: 1,
    session,
    at: 0,
    chosen: {},
    ...stored,
    view: crypto.randomUUID(),
    place: undefined,
  };
  api.setState(fresh);
  return fresh;
}

export function remember(change: Partial<Remembered>): void {
  api.setState(Object.assign(remembered, change, { at: Date.now() }));
  post({ type: 'remember', remembered });
}

export const post = (message: ToExtension): void => api.postMessage(message);

export const act = (action: Action): void => post({ type: 'act', action });

export const blobUrl = (blob: string): string => `${document.body.dataset.blobs}/${encodeURIComponent(blob)}`;

export function useMessages(listener: (message: ToWebview) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const receive = ({ data }: MessageEvent<ToWebview>): void => latest.current(data);
    window.addEventListener('message', receive);
    return () => window.removeEventListener('message', receive);
  }, []);
}
