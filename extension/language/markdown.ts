/** The text of hovers and outlines. Whatever comes from a person, a model or a tool is shown as code, never as Markdown. */
import { fenced, oneLine } from '../wording';

const QUOTED_CHARACTERS = 1500;
const LABEL_CHARACTERS = 80;

export const label = (text: string): string => oneLine(text, LABEL_CHARACTERS);

const quote = (text: string): string =>
  fenced(text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS)}…` : text, 'text');

/** A title in Logos's own words, and the texts to quote below it. */
export type Summary = [title: string, ...quoted: (string | undefined)[]];

export function hoverText([title, ...quoted]: Summary, number: string, at: number): string {
  const blocks = quoted.flatMap((text) => (text ? quote(text) : []));
  return [`**${title}** · ${number} · ${new Date(at).toLocaleString()}`, ...blocks].join('\n\n');
}
