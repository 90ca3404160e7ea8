/** Says in words what an entry of a transcript records. Pure. */
import type { Entry, EntryOf } from '../../tools/lib/transcript/entries';
import type { Usage } from '../../tools/lib/transcript/messages';
import type { Summary } from './markdown';

const tokens = ({ input, cached, output }: Usage): string => `${input} tokens in (${cached} cached), ${output} out`;

/** `callOf` describes a call by its id. */
export function summarize(entry: Entry, callOf: (id: string) => string | undefined): Summary {
  switch (entry.type) {
    case 'session': {
      const { id, workspace, forkedFrom: fork } = entry;
      return ['Session', `${id} in ${workspace}`, fork && `Forked from ${fork.session} at entry ${fork.seq}`];
    }
    case 'input':
      return ['Message', entry.text, entry.attachments?.map(({ label }) => label).join('\n')];
    case 'withdraw':
      return [`The message in entry ${entry.input} was taken back before the model saw it`];
    case 'settings': {
      const { seq: _seq, type: _type, at: _at, command: _command, ...changed } = entry;
      return ['Settings', JSON.stringify(changed)];
    }
    case 'ask':
      return ['Question to the person', entry.reason, entry.detail];
    case 'answer':
      return [`${entry.yes ? 'Yes' : 'No'} to the question in entry ${entry.ask}`, entry.text, entry.rule];
    case 'stop':
      return ['The person pressed Stop'];
    case 'resume':
      return [entry.automatic ? 'Resumed automatically' : 'The person pressed Resume'];
    case 'undo':
      return ['Undo', `Takes back the results in entries ${entry.undoes.join(', ')}`];
    case 'external':
      return [`An MCP client called ${entry.call.name}`];
    case 'takeover':
      return [`Process ${entry.pid} took over from one that died`];
    case 'prompt':
      return ['System prompt and tools', entry.tools.map(({ name }) => name).join(', '), entry.system];
    case 'notice':
      return ['Notice to the model', entry.text];
    case 'request':
      return [entry.summary ? 'Request for a summary' : 'Request to the model', entry.model];
    case 'delta':
      return [`Live text of entry ${entry.of}`, entry.text];
    case 'reply':
      return summarizeReply(entry);
    case 'failure':
      return [`No reply to request ${entry.request} (${entry.kind})`, entry.message];
    case 'prune':
      return [`The model no longer sees the ${entry.what} of ${entry.messages.length} messages`, entry.stub];
    case 'compaction':
      return [`Compaction, ${tokens(entry.usage)}`, entry.summary];
    case 'dispatch':
      return [`Dispatch of ${entry.call} (${entry.effect})`, callOf(entry.call)];
    case 'result': {
      const title = `${entry.isError ? 'Error from' : 'Result of'} ${entry.call}`;
      return [entry.recovered ? `${title}, recovered and not run again` : title, callOf(entry.call), entry.text];
    }
    case 'end':
      return [`End of the turn: ${entry.outcome}`, entry.error];
  }
}

function summarizeReply({ parts, usage, recovered }: EntryOf<'reply'>): Summary {
  const texts = parts.map((part) =>
    part.type === 'call' ? `${part.id}: ${part.name} ${JSON.stringify(part.args)}` : part.text,
  );
  return [`${recovered ? 'Recovered reply' : 'Reply'}, ${tokens(usage)}`, ...texts];
}
