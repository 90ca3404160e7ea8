/** The bar above the transcript: how the session stands, where it came from, and what can be done with it. */
import type { JSX } from 'preact';
import { Button, IconButton, State } from './controls';
import { act } from './extension';
import { openFind } from './find';
import type { Overview } from './messages';

export function Header({ overview }: { overview: Overview | undefined }): JSX.Element {
  if (!overview?.started) return <header class={overview && 'blank'} />;
  const { status, settings, parent, forkedFrom } = overview;
  return (
    <header>
      <State status={status} />
      {settings.model?.startsWith('scripted/') && (
        <span class="badge" title="The model's replies come from a script. Everything else is real.">
          Scripted model
        </span>
      )}
      {parent && (
        <Button look="link" onClick={() => act({ type: 'openSession', session: parent })}>
          Parent session
        </Button>
      )}
      {forkedFrom && (
        <Button look="link" onClick={() => act({ type: 'openSession', ...forkedFrom })}>
          Forked at entry {forkedFrom.seq}
        </Button>
      )}
      <div class="toolbar" role="toolbar" aria-label="Session">
        <IconButton icon="search" label="Find" onClick={openFind} />
        <IconButton icon="diff-multiple" label="Review Changes" onClick={() => act({ type: 'review' })} />
        <IconButton icon="eye" label="Show Read Set" onClick={() => act({ type: 'showReadSet' })} />
        <IconButton icon="json" label="Open Raw Transcript" onClick={() => act({ type: 'openTranscript' })} />
        <IconButton icon="export" label="Export to Markdown" onClick={() => act({ type: 'export' })} />
      </div>
    </header>
  );
}
