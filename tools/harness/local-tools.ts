/** The tools that belong to a session rather than to the bus. */

import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { Todo } from '../lib/transcript/entries';
import { resultBudget } from './budget';
import { delegate } from './delegate';
import { type LocalTool, localTool } from './local-tool';
import { confirmWrite } from './reads';
import { recall } from './recall';
import { readSkill } from './skills';

const updateTodos = localTool({
  name: 'update_todos',
  aliases: ['todo_write', 'write_todos', 'update_plan'],
  category: 'plan',
  title: 'Update the to-do list',
  description:
    'Replace the to-do list that the person sees. Use it for work of several steps, and keep exactly one item active.',
  input: z.object({ todos: z.array(Todo).max(100) }),
  run: ({ todos }) => ({
    todos,
    text: `${todos.filter(({ status }) => status === 'done').length} of ${todos.length} done.`,
  }),
});

const askUser = localTool({
  name: 'ask_user',
  aliases: ['ask_user_question', 'ask_followup_question'],
  category: 'question',
  title: 'Question',
  subject: 'question',
  description: 'Ask the person a question and wait for the answer. Use it only for what you cannot find out or decide.',
  input: z.object({
    question: z.string().min(1),
    options: z.array(z.string()).max(8).optional().describe('Likely answers. The person may also write another.'),
  }),
  run: ({ question, options }, _session, { answer }) =>
    answer ? { text: answer.text || 'Yes.' } : { ask: { kind: 'question', reason: question, options } },
});

const readOutput = localTool({
  name: 'read_output',
  category: 'read',
  title: 'Read the result of',
  subject: 'id',
  description: 'Read the whole text of an earlier result that was shortened or pruned, a piece at a time.',
  input: z.object({
    id: z.string().describe('The id in the note, such as "c12".'),
    offset: z.int().min(0).default(0).describe('The character to start at.'),
  }),
  async run({ id, offset }, session) {
    const text = await recall(session, id);
    if (text === undefined) throw new LogosError('InvalidArguments', `This session has no result or message "${id}".`);
    const end = offset + Math.floor(resultBudget(session.state) * 0.9);
    const more = end < text.length ? `\n[${text.length - end} more characters. Go on with "offset": ${end}.]` : '';
    return { text: text.slice(offset, end) + more };
  },
});

const loadSkill = localTool({
  name: 'load_skill',
  aliases: ['skill'],
  category: 'read',
  title: 'Load the skill',
  subject: 'name',
  description: 'Load one of the skills that the system prompt lists, or a further Markdown file from its folder.',
  input: z.object({ name: z.string(), file: z.string().optional().describe("Relative to the skill's folder.") }),
  offered: (_session, { skills }) => skills.length > 0,
  run: async ({ name, file = 'SKILL.md' }, { workspace }) => ({ text: await readSkill(workspace, name, file) }),
});

export const localTools: LocalTool[] = [askUser, confirmWrite, delegate, loadSkill, readOutput, updateTodos];

export const localToolNamed = (name: string): LocalTool | undefined => localTools.find((tool) => tool.name === name);
