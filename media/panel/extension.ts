/** The webview's only way out: messages to and from the extension, and what the editor remembers across a reload. */
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Action, PanelState, ToExtension, ToWebview } from './messages';

declare function acquireVsCodeApi(): {
  postMessage(message: ToExtension): void;
  getState(): PanelState | undefined;
  setState(state: PanelState): void;
};

const api = acquireVsCodeApi();

export const session = document.body.dataset.session ?? '';
export const savedState: PanelState = restoreState();

/**
 * The editor saves a webview's state only now and then, so the extension stores each change too. Its copy is used
 * unless another window wrote it.
 */
function restoreState(): PanelState {
  const own = api.getState();
  const stored: PanelState | null = JSON.parse(decodeURIComponent(document.body.dataset.remembered ?? ''));
  // The side bar's view keeps one state for whichever session it showed last.
  if (own?.session === session) return stored?.view === own.view && stored.at > own.at ? stored : own;
  const fresh: PanelState = {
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

export function saveState(change: Partial<PanelState>): void {
  api.setState(Object.assign(savedState, change, { at: Date.now() }));
  post({ type: 'remember', remembered: savedState });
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
