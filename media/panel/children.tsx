/** The sub-sessions that a call handed its tasks to, each with how it stands now. */
import { createContext, type JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import { Button, State } from './controls';
import { act, session } from './extension';
import type { ChildStatus } from './messages';
import type { CallRow } from './rows';

export const Children = createContext<ChildStatus[] | undefined>(undefined);

export function ChildLinks({ row }: { row: CallRow }): JSX.Element {
  const known = useContext(Children) ?? [];
  // Until the result lists them, they are known by their ids, which follow from the call's.
  const ids = row.children ?? known.flatMap(({ id }) => (id.startsWith(`${session}-${row.id}-`) ? id : []));
  return (
    <div class="section">
      {ids.map((id) => (
        <ChildLink key={id} id={id} child={known.find((candidate) => candidate.id === id)} />
      ))}
    </div>
  );
}

export function ChildLink({ id, child }: { id: string; child: ChildStatus | undefined }): JSX.Element {
  return (
    <div class="listed">
      <Button look="link" title="Open this sub-session" onClick={() => act({ type: 'openSession', session: id })}>
        {printable(child?.title || id)}
      </Button>
      {child && <State status={child.status} />}
    </div>
  );
}
