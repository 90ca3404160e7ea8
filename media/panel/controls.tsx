/** The small parts that every view of the panel is made of. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import type { Image } from '../../tools/lib/transcript/messages';
import type { Status } from '../../tools/lib/transcript/status';
import { act, blobUrl } from './extension';

export function Icon({ name, spin }: { name: string; spin?: boolean }): JSX.Element {
  return <span class={`codicon codicon-${name}${spin ? ' codicon-modifier-spin' : ''}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  disabled?: boolean;
  onClick(event: MouseEvent): void;
}

export function IconButton({ icon, label, ...button }: IconButtonProps): JSX.Element {
  return (
    <button type="button" class="icon-button" title={label} aria-label={label} {...button}>
      <Icon name={icon} />
    </button>
  );
}

interface ButtonProps {
  look?: 'primary' | 'secondary' | 'link';
  title?: string;
  disabled?: boolean;
  onClick(): void;
  children: ComponentChildren;
}

export function Button({ look = 'secondary', ...button }: ButtonProps): JSX.Element {
  return <button type="button" class={look} {...button} />;
}

export function CopyButton({ text }: { text: string }): JSX.Element {
  const [copied, setCopied] = useState(false);
  const copy = (): void => {
    act({ type: 'copy', text });
    setCopied(true);
    setTimeout(() => setCopied(false), 1200);
  };
  return <IconButton icon={copied ? 'check' : 'copy'} label="Copy" onClick={copy} />;
}

export function FileLink({
  path,
  line,
  children,
}: {
  path: string;
  line?: number;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <Button look="link" title={`Open ${path}`} onClick={() => act({ type: 'openFile', path, line })}>
      {children ?? printable(path)}
    </Button>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <>
      {added > 0 && <span class="added">+{added}</span>}
      {removed > 0 && <span class="removed">−{removed}</span>}
    </>
  );
}

export function Images({ images = [] }: { images?: Image[] }): JSX.Element | null {
  const [enlarged, setEnlarged] = useState(false);
  if (images.length === 0) return null;
  return (
    <button type="button" class="images" aria-expanded={enlarged} onClick={() => setEnlarged(!enlarged)}>
      {images.map(({ blob, name }) => (
        <img key={blob} src={blobUrl(blob)} alt={name ?? 'An image'} title={name} />
      ))}
    </button>
  );
}

/** The time, renewed each second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = ticking ? setInterval(() => tick(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

const STATES: Record<Status['state'], [icon: string, word: string]> = {
  running: ['pulse', 'Running'],
  waiting: ['clockface', 'Waiting'],
  stalled: ['debug-disconnect', 'Stalled'],
  idle: ['pass', 'Idle'],
  stopped: ['debug-stop', 'Stopped'],
  failed: ['error', 'Failed'],
  damaged: ['error', 'Damaged'],
};

export function State({ status: { state, question, needsPerson } }: { status: Status }): JSX.Element {
  const need = question ? (question.kind === 'approval' ? 'Needs approval' : 'Needs an answer') : 'Needs you';
  const [icon, word] = needsPerson ? ['bell', need] : STATES[state];
  return (
    <span class={`state with-icon ${state}`}>
      <Icon name={icon} />
      {word}
    </span>
  );
}
