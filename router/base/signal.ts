/** A typed event, and the way to wait for a condition that can change only when that event fires. */

export type Dispose = () => void;

/** When to stop waiting. */
interface WaitOptions {
  abort?: AbortSignal;
  timeoutMs?: number;
}

export class Signal<Value = void> {
  private readonly listeners = new Set<(value: Value) => void>();

  readonly on = (listener: (value: Value) => void): Dispose => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  emit(value: Value): void {
    for (const listener of [...this.listeners]) listener(value);
  }

  /** Resolves with the first truthy value of `probe`, or with undefined once `abort` fires or the time is up. */
  until<Found>(
    probe: () => Found | undefined | false,
    { abort, timeoutMs }: WaitOptions = {},
  ): Promise<Found | undefined> {
    return new Promise((resolve, reject) => {
      const stopWaiting = (): void => {
        stopListening();
        clearTimeout(timer);
        abort?.removeEventListener('abort', giveUp);
      };
      const giveUp = (): void => {
        stopWaiting();
        resolve(undefined);
      };
      const check = (): void => {
        try {
          const found = probe();
          if (!found) return;
          resolve(found);
        } catch (error) {
          reject(error);
        }
        stopWaiting();
      };
      const stopListening = this.on(check);
      const timer = timeoutMs === undefined || timeoutMs > 2 ** 31 - 1 ? undefined : setTimeout(giveUp, timeoutMs);
      abort?.addEventListener('abort', giveUp);
      check();
      if (abort?.aborted) giveUp();
    });
  }
}

/** Settles as `work` does, or with undefined once `abort` fires or the time is up. The work itself goes on. */
export async function within<Result>(work: Promise<Result>, options: WaitOptions): Promise<Result | undefined> {
  const settling = new Signal();
  let settled = false;
  const settle = (): void => {
    settled = true;
    settling.emit();
  };
  work.then(settle, settle);
  return (await settling.until(() => settled, options)) ? work : undefined;
}
