/** Numbers and untrusted text, made fit to read. */
import { escapeControls } from '../text/escape';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

export const tokens = (count: number): string => compact.format(count);

export const dollars = (cost: number): string =>
  cost > 0 && cost < 0.001 ? '<$0.001' : `$${cost.toFixed(cost < 0.1 ? 3 : 2)}`;

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** Makes visible the characters that would hide or reorder text, so a command reads as it will run. */
export function printable(text: string): string {
  return escapeControls(
    text,
    (character) => `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`,
  );
}

/** A progress bar redraws its line, and only its last state is worth showing. */
export const lastRedraw = (line: string): string => line.split('\r').findLast(Boolean) ?? '';
