/**
 * What models call an argument or a value when they fall back on the tools of the agent that they were trained with.
 * A synonym counts only where the schema lacks that name, and has exactly one that it could stand for.
 */

/** Names are compared without case or separators, so `filePath`, `file_path` and `File-Path` are one. */
export const normalizeName = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

const SYNONYMS: Record<string, string> = {
  // Arguments.
  path: 'file file_path file_name target_file absolute_path relative_path dir dir_path directory directory_path folder',
  content: 'contents text file_text file_content file_contents',
  old_text: 'old old_str old_string old_content search search_text find',
  new_text: 'new new_str new_string new_content replace replace_text replacement',
  from: 'source source_path src old_path from_path',
  to: 'destination destination_path dest dst new_path to_path target',
  offset: 'start_line line_start from_line',
  limit: 'max_lines num_lines line_count head_limit max_results',
  pattern: 'query regex search search_pattern',
  glob: 'include include_pattern file_pattern pattern',
  ignore_case: 'i case_insensitive',
  context: 'c context_lines',
  literal: 'fixed_strings',
  output: 'output_mode',
  input: 'patch diff patch_text',
  command: 'cmd commands script',
  cwd: 'workdir working_dir working_directory dir dir_path directory',
  background: 'is_background run_in_background',
  job: 'id job_id',
  call: 'id call_id',
  name: 'skill skill_name',
  url: 'uri link',
  task: 'prompt',
  text: 'content step title',
  todos: 'plan items',
  options: 'choices',
  // Values of an enum.
  lines: 'content',
  files: 'files_with_matches',
  pending: 'todo not_started',
  active: 'in_progress',
  done: 'complete completed finished',
};

const TABLE = new Map(
  Object.entries(SYNONYMS).map(([name, others]) => [name, new Set(others.split(' ').map(normalizeName))]),
);

/** Which of the `valid` names is meant by `given`. Undefined if none is, or if several could be. */
export function intendedName(given: string, valid: string[]): string | undefined {
  if (valid.includes(given)) return given;
  const name = normalizeName(given);
  const respelt = valid.filter((one) => [name, `${name}s`].includes(normalizeName(one)));
  const meant = respelt.length > 0 ? respelt : valid.filter((one) => TABLE.get(one)?.has(name));
  return meant.length === 1 ? meant[0] : undefined;
}

const COMMENTS = new Set(
  'description explanation reason justification thought task_progress active_form priority prefix_rule requires_approval'
    .split(' ')
    .map(normalizeName),
);

/** Other agents have the model explain a call to the person, or suggest how to approve it. Such an argument cannot change what the call does. */
export const isComment = (name: string): boolean => COMMENTS.has(normalizeName(name));

/** The one tool that is meant by a name such as `ReadFile`, `functions.read_file`, or that of another agent's tool. */
export function intendedTool<Tool extends { name: string; aliases?: string[] }>(
  given: string,
  tools: Tool[],
): Tool | undefined {
  const name = normalizeName(given.replace(/<\|.*/s, '').replace(/^(functions?|tools?|default_api)[.:/]/, ''));
  const respelt = tools.filter((tool) => normalizeName(tool.name) === name);
  const aliased = tools.filter(({ aliases }) => aliases?.some((alias) => normalizeName(alias) === name));
  const [meant, another] = respelt.length > 0 ? respelt : aliased;
  return tools.find((tool) => tool.name === given) ?? (another ? undefined : meant);
}
