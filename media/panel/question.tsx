/** A question for the person, answered in place; and, once it is, what they said. */

import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import { CHOICES } from '../../tools/lib/transcript/wording';
import { Button, Icon } from './controls';
import { act, savedState, saveState, useMessages } from './extension';
import { Markdown } from './markdown';
import type { PanelState } from './messages';
import { Output } from './output';
import type { AskedQuestion } from './rows';

/** The heading of an open question, and what stands in its place after a yes or a no. */
const WORDING: Record<AskedQuestion['kind'], { title: string; yes: string; no: string }> = {
  approval: { title: 'Allow this?', yes: 'Allowed', no: 'Denied' },
  unknown: {
    title: 'Outcome unknown',
    yes: 'Its outcome was unknown, and you ran it again',
    no: 'Its outcome was unknown, and you went on',
  },
  stale: { title: 'This write keeps being refused', yes: 'You let it write anyway', no: 'You left the file as it was' },
  limit: { title: 'Paused', yes: 'You let it continue', no: 'You stopped it' },
  question: { title: '', yes: 'You answered', no: 'You did not answer' },
};

/** The editor's buttons begin every word with a capital. */
const asButton = (label: string): string => label.replace(/ \w/g, (start) => start.toUpperCase());

type TypedAnswer = NonNullable<PanelState['answer']>;

const DETAIL_LINES = 12;

export function QuestionCard({ asked }: { asked: AskedQuestion }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const { kind, reason, detail, state } = asked;
  const { title, yes, no } = WORDING[kind];
  const open = state === 'open';
  const why = asked.why ?? reason;
  const explained = why !== '' && (open || kind !== 'approval');
  return (
    <>
      {detail && (open || kind === 'unknown') && (
        <Output
          text={detail}
          tail={kind === 'unknown'}
          lines={whole ? undefined : DETAIL_LINES}
          onMore={() => setWhole(true)}
        />
      )}
      <section class={`section question ${state}`} aria-label={title || 'Question'}>
        {open && title && <strong>{title}</strong>}
        {explained && (kind === 'question' ? <Markdown text={why} /> : <div class="reason">{printable(why)}</div>)}
        {open ? (
          <Choices asked={asked} />
        ) : (
          <div class="quiet with-icon">
            <Icon name={state === 'yes' ? 'pass' : 'circle-slash'} />
            <span>
              {asked.allowed ? 'Always allowed' : { yes, no, dropped: 'Not answered' }[state]}
              {(asked.allowed || asked.said) && `: ${printable(asked.allowed || asked.said || '')}`}
            </span>
          </div>
        )}
      </section>
    </>
  );
}

function Choices({ asked }: { asked: AskedQuestion }): JSX.Element {
  const { seq, kind, rule, options = [] } = asked;
  // It is saved, since a row that scrolls out of view is removed, and so is the whole page by a reload.
  const [typed, setTyped] = useState<TypedAnswer>(savedState.answer?.ask === seq ? savedState.answer : { ask: seq });
  const { form } = typed;
  const save = (answer: TypedAnswer): void => {
    setTyped(answer);
    saveState({ answer });
  };
  const setForm = (opened: TypedAnswer['form']): void =>
    save({ ask: seq, form: opened, text: opened === 'rule' ? rule : undefined });
  const field = { text: typed.text ?? '', onInput: (text: string) => save({ ...typed, text }) };
  const [sent, setSent] = useState(false);
  useMessages(({ type }) => type === 'refused' && setSent(false));
  const choices = useRef<HTMLFieldSetElement>(null);
  /** The focused control is about to be removed, so the focus moves to its row and is not lost. */
  const focusRow = (): void => choices.current?.closest('article')?.focus({ preventScroll: true });
  const answer = (yes: boolean, more?: { text?: string; rule?: string }): void => {
    focusRow();
    setSent(true);
    act({ type: 'answer', ask: seq, yes, ...more });
  };
  const [yes, no] = CHOICES[kind];
  const closeForm = (): void => {
    focusRow();
    setForm(undefined);
  };
  const back = { ...field, cancel: 'Cancel', onCancel: closeForm, focus: true };

  return (
    <fieldset ref={choices} disabled={sent}>
      {form === 'rule' && (
        <Field
          {...back}
          label="Always allow what begins with"
          submit="Always Allow"
          required
          onSubmit={(edited) => answer(true, { rule: edited })}
        />
      )}
      {form === 'reason' && (
        <Field
          {...back}
          label="Why, or what to do instead (optional)"
          submit="Deny"
          onSubmit={(text) => answer(false, { text: text || undefined })}
        />
      )}
      {kind === 'question' && (
        <>
          <div class="buttons">
            {options.map((text) => (
              <Button key={text} onClick={() => answer(true, { text })}>
                {printable(text)}
              </Button>
            ))}
          </div>
          <Field
            {...field}
            label="Your answer"
            submit={yes}
            required
            onSubmit={(text) => answer(true, { text })}
            cancel={no}
            onCancel={() => answer(false)}
          />
        </>
      )}
      {kind !== 'question' && !form && (
        <div class="buttons">
          <Button look={kind === 'approval' || kind === 'limit' ? 'primary' : 'secondary'} onClick={() => answer(true)}>
            {kind === 'approval' ? `${yes} Once` : asButton(yes)}
          </Button>
          {rule && <Button onClick={() => setForm('rule')}>Always Allow…</Button>}
          {kind === 'approval' ? (
            <Button onClick={() => setForm('reason')}>Deny…</Button>
          ) : (
            <Button onClick={() => answer(false)}>{asButton(no)}</Button>
          )}
        </div>
      )}
    </fieldset>
  );
}

interface FieldProps {
  label: string;
  text: string;
  required?: boolean;
  focus?: boolean;
  submit: string;
  cancel: string;
  onInput(text: string): void;
  onSubmit(text: string): void;
  onCancel(): void;
}

function Field({ label, text, required, focus, submit, cancel, onInput, onSubmit, onCancel }: FieldProps): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => void (focus && input.current?.focus()), [focus]);
  const ready = !required || text.trim() !== '';
  const onKeyDown = ({ key, isComposing }: KeyboardEvent): void => {
    if (key === 'Enter' && !isComposing && ready) onSubmit(text.trim());
    if (key === 'Escape' && focus) onCancel();
  };
  return (
    <div class="buttons field">
      <label>
        <span class="quiet">{label}</span>
        <input
          ref={input}
          value={text}
          spellcheck={false}
          onInput={(event) => onInput(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </label>
      <Button look="primary" disabled={!ready} onClick={() => onSubmit(text.trim())}>
        {submit}
      </Button>
      <Button onClick={onCancel}>{cancel}</Button>
    </div>
  );
}
