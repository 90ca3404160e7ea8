/**
 * Keeps the end of the list in view until the person moves away from it. Their position alone cannot tell that: a card
 * that shrinks, a burst of rows or a narrower window also leaves the view short of the end.
 */
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

const UPWARDS = ['ArrowUp', 'PageUp', 'Home'];

const distanceToEnd = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement): number =>
  scrollHeight - scrollTop - clientHeight;

/** `live` says whether the list reaches the end of the transcript. Set `on` after a jump. */
export function useStickToEnd(scroller: RefObject<HTMLElement | null>, live: boolean): { on: boolean } {
  const following = useRef({ on: true, live }).current;
  following.live = live;
  const scrollToEnd = (): void => {
    const list = scroller.current;
    if (list && following.on && following.live && distanceToEnd(list) > 1) list.scrollTop = list.scrollHeight;
  };
  useLayoutEffect(scrollToEnd);
  useLayoutEffect(() => {
    const list = scroller.current;
    if (!list) return undefined;
    const listening = new AbortController();
    const leaveOn = <Type extends keyof HTMLElementEventMap>(
      type: Type,
      leaves: (event: HTMLElementEventMap[Type]) => boolean,
    ): void => {
      const note = (event: HTMLElementEventMap[Type]): void => {
        if (leaves(event)) following.on = false;
      };
      list.addEventListener(type, note, { passive: true, signal: listening.signal });
    };
    leaveOn('wheel', ({ deltaY }) => deltaY < 0);
    leaveOn('touchmove', () => true);
    leaveOn('keydown', ({ key, shiftKey }) => UPWARDS.includes(key) || (shiftKey && key === 'Tab'));
    // The scroll bar, and a selection that is being dragged.
    leaveOn('pointerdown', ({ target, offsetX }) => target === list && offsetX >= list.clientWidth);
    leaveOn('pointermove', ({ buttons }) => buttons > 0 && getSelection()?.isCollapsed === false);

    let top = list.scrollTop;
    const noteReturn = (): void => {
      if (following.live && list.scrollTop > top && distanceToEnd(list) <= 1) following.on = true;
      top = list.scrollTop;
    };
    list.addEventListener('scroll', noteReturn, { signal: listening.signal });
    const resizes = new ResizeObserver(scrollToEnd);
    resizes.observe(list);
    return () => {
      listening.abort();
      resizes.disconnect();
    };
  }, [scroller]);
  return following;
}
