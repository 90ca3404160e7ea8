/** Says why a session is not working, and offers the one thing that gets it going again. */

import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { duration, printable } from '../../tools/lib/display/format';
import type { Status } from '../../tools/lib/transcript/status';
import { ChildLink } from './children';
import { Button, Icon, useNow } from './controls';
import { act, post, useMessages } from './extension';
import type { Overview } from './messages';
import { showPage } from './transcript';

const ACTIVITIES = { model: 'Working…', summary: 'Summarising the conversation…', stopping: 'Stopping…' };

export function StatusBanner({ overview }: { overview: Overview }): JSX.Element | null {
  const { status, activity, lastGood, plan, children = [] } = overview;
  const reason = printable(status.reason ?? '');
  const resume = (
    <Button look="primary" onClick={() => act({ type: 'resume' })}>
      Resume
    </Button>
  );
  switch (status.state) {
    case 'idle': {
      if (plan === undefined) return null;
      const carryOut = (
        <Button look="primary" onClick={() => post({ type: 'carryOut', plan })}>
          Carry It Out
        </Button>
      );
      return (
        <Banner tone="plain" icon="checklist" title="Is this the plan?" action={carryOut}>
          Logos will then edit files, and ask before commands.
        </Banner>
      );
    }
    case 'running':
      return (
        <div class="activity">
          <Icon name="loading" spin />
          <span>{ACTIVITIES[activity ?? 'model']}</span>
        </div>
      );
    case 'waiting': {
      const blocked = children.filter((child) => child.status.needsPerson || child.status.state === 'stalled');
      if (status.question || blocked.length === 0) return <Wait {...overview} />;
      // A parent passes Resume on to its sub-sessions.
      const anyStalled = blocked.some((child) => child.status.state === 'stalled');
      const title = blocked.length === 1 ? 'A sub-session needs you' : `${blocked.length} sub-sessions need you`;
      return (
        <Banner tone="warning" icon="type-hierarchy-sub" title={title} action={anyStalled && resume}>
          {blocked.map((child) => (
            <ChildLink key={child.id} id={child.id} child={child} />
          ))}
        </Banner>
      );
    }
    case 'stalled':
      return (
        <Banner tone="warning" icon="debug-disconnect" title="This session has stalled" action={resume}>
          {reason} Resume goes on from where it was, and repeats nothing.
        </Banner>
      );
    case 'stopped':
      return <Banner tone="plain" icon="debug-stop" title="The turn was stopped" action={resume} />;
    case 'failed':
      return <Banner tone="error" icon="error" title="The turn failed. Resume tries again." action={resume} />;
    case 'damaged': {
      const fork = lastGood !== undefined && (
        <Button look="primary" onClick={() => act({ type: 'fork', seq: lastGood })}>
          Fork from the Last Good Entry
        </Button>
      );
      return (
        <Banner tone="error" icon="error" title="This transcript is damaged" action={fork}>
          {reason}
        </Banner>
      );
    }
  }
}

interface BannerProps {
  tone: 'plain' | 'warning' | 'error';
  icon: string;
  title: string;
  action: ComponentChildren;
  children?: ComponentChildren;
}

function Banner({ tone, icon, title, action, children }: BannerProps): JSX.Element {
  return (
    <section class={`banner ${tone}`} aria-label={title}>
      <Icon name={icon} />
      <div>
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
      {action}
    </section>
  );
}

function Wait({ status: { reason = '', until, question, needsPerson }, retrying }: Overview): JSX.Element {
  const now = useNow(until !== undefined);
  const left = until === undefined ? 0 : Math.ceil((until - now) / 1000) * 1000;
  const said = printable(left > 0 && retrying ? `Trying again in ${duration(left)}: ${retrying}` : reason);
  return (
    <div class={needsPerson ? 'activity needs-person' : 'activity'}>
      <Icon name={needsPerson ? 'bell' : 'clockface'} />
      <span>{question ? `Waiting for your ${question.kind === 'approval' ? 'approval' : 'answer'}` : said}</span>
      {question && (
        <Button
          look="link"
          onClick={() => showPage({ type: 'around', spot: { seq: question.seq, row: question.call } })}
        >
          Show
        </Button>
      )}
    </div>
  );
}

/** Reads each finished reply and each change of state to a screen reader, but not every piece of a stream. */
export function Announcer({ status }: { status: Status | undefined }): JSX.Element {
  const [reply, setReply] = useState({ id: '', text: '', live: true });
  useMessages((message) => {
    if (message.type !== 'changes') return;
    for (const { row, keep } of message.changes) {
      if (row.kind !== 'text') continue;
      setReply((heard) => ({ ...row, text: (heard.id === row.id ? heard.text.slice(0, keep) : '') + row.text }));
    }
  });
  return (
    <div class="unseen" aria-live="polite">
      <p>{!reply.live && reply.text}</p>
      <p>{status && `${status.state}. ${status.reason ?? ''}`}</p>
    </div>
  );
}
