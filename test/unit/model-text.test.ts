/** What the model client makes of calls, reasoning and arguments that a model wrote in the wrong place or form. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseArguments, repairArguments } from '../../tools/model/text/arguments';
import { interpret } from '../../tools/model/text/interpret';
import { LiveText } from '../../tools/model/text/live';

const string = { type: 'string' };
const tools = [
  { name: 'shell', description: '', input: { properties: { command: string, timeout: { type: 'integer' } } } },
  { name: 'write_file', description: '', input: { properties: { path: string, content: string } } },
  { name: 'weather.today', description: '', input: { properties: { days: { anyOf: [{ type: 'array' }] } } } },
];
const user = (text: string) => ({ role: 'user', seq: 1, text });
const result = (text: string, isError = false) => ({ role: 'tool', seq: 3, call: 'c1', name: 'shell', text, isError });
const nativeCall = { type: 'call', providerId: 'a', name: 'shell', args: { command: 'pwd' } };
const afterNativeCall = [user('Go'), { role: 'assistant', seq: 2, model: 'e/m', parts: [nativeCall] }, result('/')];

function read(reply, { finish = 'stop', messages = [user('Go')], offered = tools } = {}) {
  const parts = typeof reply === 'string' ? [{ type: 'text', text: reply }] : reply;
  return interpret({ parts, finish, usage: { output: 0 } }, { model: 'e/m', tools: offered, messages });
}
const runnable = (parts) => parts.filter((part) => part.type === 'call' && part.malformed === undefined);

const ARGS = '{"command": "ls", "timeout": 5}';
const JSON_CALL = `{"name": "shell", "arguments": ${ARGS}}`;
const CALL = { type: 'call', name: 'shell', args: { command: 'ls', timeout: 5 } };
const QWEN = `<function=shell>\n<parameter=command>\nls\n</parameter>\n<parameter=timeout>\n5\n</parameter>\n</function>`;
const fenced = (text: string) => `\`\`\`json\n${text}\n\`\`\``;

const MARKED = Object.entries({
  Hermes: `<tool_call>\n${JSON_CALL}\n</tool_call>`,
  'Hermes, unclosed': `<tool_call>${JSON_CALL}`,
  'Hermes, encoded twice': `<tool_call>${JSON.stringify({ name: 'shell', arguments: ARGS })}</tool_call>`,
  SmolLM2: `<tool_call>[${JSON_CALL}]</tool_call>`,
  'SmolLM2, in the wrong tag': `<tool_response>[${JSON_CALL}]</tool_response>`,
  'Qwen2.5-Coder': `<tools>\n${JSON_CALL}\n</tools>`,
  'Qwen3-Coder': `<tool_call>\n${QWEN}\n</tool_call>`,
  'Qwen3-Coder, with no opening tag': `${QWEN}\n</tool_call>`,
  'Llama 3.1': `<function=shell>${ARGS}</function>`,
  'Llama 3.3': `<|python_tag|>{"type": "function", "name": "shell", "parameters": ${ARGS}}<|eom_id|>`,
  'Llama 4': '<|python_start|>[shell(command="ls", timeout=5)]<|python_end|>',
  Mistral: `[TOOL_CALLS][{"name": "shell", "arguments": ${ARGS}, "id": "abcdefghi"}]`,
  Devstral: `[TOOL_CALLS]shell[ARGS]${ARGS}`,
  'DeepSeek R1': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>shell\n${fenced(ARGS)}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  'DeepSeek V3.1': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>shell<｜tool▁sep｜>${ARGS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  'DeepSeek V4':
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="shell">\n<｜DSML｜parameter name="command" string="true">ls</｜DSML｜parameter>\n<｜DSML｜parameter name="timeout" string="false">5</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>',
  MiniMax:
    '<minimax:tool_call>\n<invoke name="shell">\n<parameter name="command">ls</parameter>\n<parameter name="timeout">5</parameter>\n</invoke>\n</minimax:tool_call>',
  GLM: '<tool_call>shell\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n<arg_key>timeout</arg_key><arg_value>5</arg_value>\n</tool_call>',
  Kimi: `<|tool_calls_section_begin|><|tool_call_begin|>functions.shell:0<|tool_call_argument_begin|>${ARGS}<|tool_call_end|><|tool_calls_section_end|>`,
  'gpt-oss': `<|start|>assistant<|channel|>commentary to=functions.shell <|constrain|>json<|message|>${ARGS}<|call|>`,
  'gpt-oss, recipient first': `<|start|>assistant to=functions.shell<|channel|>commentary json<|message|>${ARGS}`,
  'gpt-oss, with no special tokens': `assistantcommentary to=functions.shell json${ARGS}`,
  Gemma: '<|tool_call>call:shell{command:<|"|>ls<|"|>,timeout:5}<tool_call|>',
});
const PLAIN = Object.entries({
  JSON: JSON_CALL,
  'JSON in a code block': fenced(JSON_CALL),
  "OpenAI's wire format": `{"tool_calls": [{"id": "1", "type": "function", "function": ${JSON_CALL}}]}`,
  Python: "[shell(command='ls', timeout=5)]",
  XML: '<shell>\n<command>ls</command>\n<timeout>5</timeout>\n</shell>',
});

describe('a call written as text', () => {
  test.each(MARKED)('is understood alone, after a sentence, and twice in a row: %s', (_, call) => {
    expect(read(call)).toEqual([CALL]);
    expect(read(`It looks like a fault. Let me see:\n\n${call}\n`, { messages: afterNativeCall })).toEqual([
      { type: 'text', text: 'It looks like a fault. Let me see:' },
      CALL,
    ]);
    expect(read(`${call}\n${call}`)).toEqual([CALL, CALL]);
  });

  test.each(PLAIN)('with no markup is run only if it is the whole reply: %s', (_, call) => {
    expect(read(call)).toEqual([CALL]);
    const text = `I will list them.\n${call}`;
    expect(read(text)).toMatchObject([{ text }, { name: 'shell', problem: expect.stringContaining('nothing else') }]);
    expect(read(text, { messages: afterNativeCall })).toEqual([{ type: 'text', text }]);
    expect(read(call, { messages: afterNativeCall })).toMatchObject([{}, { malformed: expect.any(String) }]);
  });

  test.each([...MARKED, ...PLAIN])('is never run when it is quoted, explained or cut off: %s', (_, call) => {
    const line = call.replaceAll('\n', ' ').replaceAll('`', '');
    const quoted = [
      `A call looks like this:\n\n\`\`\`\`\n${call}\n\`\`\`\``,
      `The model wrote \`${line}\``,
      `> ${line}`,
      `It sent "${line}" and stopped.`,
      `Write ${line} to list the files.`,
    ];
    for (const text of quoted) expect(read(text)).toEqual([{ type: 'text', text }]);
    const doubtful = [
      `Here is an example.\n${call}`,
      `One writes ${call}`,
      `For example:\n${call}`,
      `${call}\nThat is how one lists files.`,
      `<example>${call}</example>`,
    ];
    for (const text of doubtful) expect(runnable(read(text))).toEqual([]);
    expect(runnable(read(`The file ends so.\n${call}`, { messages: [user('Go'), result(`1\t${call}`)] }))).toEqual([]);
    expect(runnable(read(call, { messages: [user('What would the call be?')] }))).toEqual([]);
    expect(read(call, { finish: 'length' })).toEqual([{ type: 'text', text: call }]);
    expect(read(call, { offered: [] })).toEqual([{ type: 'text', text: call }]);
  });

  test.each([
    'Qwen puts a call between <tool_call> and </tool_call>',
    '{"name": "logos", "version": "1.0.0"}',
    '{"name": "Ada", "arguments": {}}',
    'I added shell(command=cmd) to the script.',
    'Done.\n```python\ndef run():\n    shell(command="ls")\n```',
    '<div><span>Hello</span></div>',
    '{"name": "shell", "version": "1.0.0"}',
    '{"name": "get_weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}',
    'Use this:\n\n<function name="area">\n  <param>r</param>\n</function>',
    'Add this:\n<function>\n<name>f</name>\n</function>',
  ])('is not seen in %j', (text) => {
    expect(read(text)).toEqual([{ type: 'text', text }]);
  });

  test.each([
    ['<tool_call>{"name": "shell", "arguments": {"command": "echo "hi""}}</tool_call>', 'Expected ","'],
    ['<tool_call>{"name": "shell", "arguments": {"command": "ls"', 'The text ends'],
    ['<tool_call>{"name": "shell", "arguments": {"command": "rm -r out"}, "cwd": "web"}</tool_call>', 'nothing else'],
    ['{"name": "shell", "cmd": "ls"}', 'nothing else'],
    ['<function=shell><parameter=command>ls<parameter=timeout>5</parameter></function>', 'no closing tag'],
    [`<tool_call>${JSON_CALL}</tool_call><tool_call>{"name": "shell", "arguments": {`, 'The text ends'],
    ['<name>shell\n</parameter>\n<parameter=command>\nls\n</parameter>\n</function>', 'no call can be read'],
  ])('that cannot be read becomes a malformed call: %s', (text, problem) => {
    expect(read(text)).toMatchObject([
      { text },
      { name: 'shell', malformed: expect.any(String), problem: expect.stringContaining(problem) },
    ]);
  });

  test('to a tool that does not exist is passed on, for the harness to answer', () => {
    expect(read('<tool_call>{"name": "bash", "arguments": {}}</tool_call>')).toMatchObject([{ name: 'bash' }]);
    expect(read(fenced(JSON_CALL.replace('shell', 'bash')))).toEqual([{ ...CALL, name: 'bash' }]);
  });

  test('to no tool is only JSON, if the model makes its calls through the API', () => {
    const text = fenced('{"name": "build", "args": {"platform": "x"}}');
    expect(read(text, { messages: afterNativeCall })).toEqual([{ type: 'text', text }]);
    const move = { name: 'move', input: { properties: { from: string, platform: string }, required: ['from'] } };
    expect(read(text, { messages: afterNativeCall, offered: [move] })).toEqual([{ type: 'text', text }]);
    const misnamed = read(JSON_CALL.replace('shell', 'bash').replace(', "timeout": 5', ''), {
      messages: afterNativeCall,
    });
    expect(misnamed).toMatchObject([{}, { name: 'bash', malformed: expect.any(String) }]);
  });

  test.each(MARKED)('is not run when it is repeated from numbered lines or from the person: %s', (_, call) => {
    const lines = call.split('\n');
    const sources = [
      result(lines.map((line, index) => `${index + 1}\t${line}`).join('\n')),
      result(lines.map((line, index) => `logs/a.log:${index + 1}:  ${line}`).join('\n')),
      user(`Explain this log.\n${call}`),
    ];
    for (const source of sources) expect(runnable(read(`It ends so.\n\n${call}`, { messages: [source] }))).toEqual([]);
    expect(read(call, { messages: [user(`Make this call.\n${call}`)] })).toEqual([CALL]);
  });

  test('that is an empty list is no call', () => {
    expect(read('Done.\n<tool_call>[]</tool_call>')).toEqual([{ type: 'text', text: 'Done.' }]);
  });

  test('beside a real call is dropped if it repeats it, and is not run if it differs', () => {
    const text = (command) => ({ type: 'text', text: `<function=shell>{"command": "${command}"}</function>` });
    expect(read([text('pwd'), nativeCall])).toEqual([nativeCall]);
    expect(read([text('ls'), nativeCall])).toMatchObject([nativeCall, { malformed: '{"command":"ls"}' }]);
  });

  test('in reasoning is run only if the reply ends with it', () => {
    const reasoning = { type: 'reasoning', text: `I should look.\n${QWEN}` };
    expect(read([reasoning])).toEqual([{ type: 'reasoning', text: 'I should look.' }, CALL]);
    expect(runnable(read([reasoning, { type: 'text', text: 'No need.' }]))).toEqual([]);
    expect(runnable(read(`<think>${QWEN}</think>No need.`))).toEqual([]);
  });

  test('carries any content unchanged, or is not run', () => {
    const pieces = ['a', '5', ' ', '\n', '\\n', '"', '```', '{', '&lt;', '<b>', '</parameter>', '</function>', QWEN];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces)), (chosen) => {
        const args = { content: chosen.join(''), path: 'a' };
        const calls = [{ type: 'call', name: 'write_file', args }];
        expect(read(`<tool_call>${JSON.stringify({ name: 'write_file', arguments: args })}</tool_call>`)).toEqual(
          calls,
        );
        const tagged = `<function=write_file>\n<parameter=content>\n${args.content}\n</parameter>\n<parameter=path>\na\n</parameter>\n</function>`;
        const found = runnable(read(tagged));
        if (found.length > 0 || !args.content.includes('</parameter>')) expect(found).toEqual(calls);
      }),
      { seed: 3, numRuns: 500 },
    );
  });
});

describe('arguments', () => {
  test.each([
    ['{"a": [1, 2,],}', { a: [1, 2] }],
    ['{"a": "one\n\ttwo"}', { a: 'one\n\ttwo' }],
    [fenced('{"a": "```"}'), { a: '```' }],
    [JSON.stringify('{"a": "x\\ny"}'), { a: 'x\ny' }],
    ["{a: 'it\\'s', 'b': True, c: None}", { a: "it's", b: true, c: null }],
    ['{"a": "\\d+\\.\\"ts"}', { a: '\\d+\\."ts' }],
    ['{}{"a": 1}', { a: 1 }],
    ['{"a": 1}{"a": 1}', { a: 1 }],
    ['{"a": 1}}', { a: 1 }],
    ['[{"a": 1}]', { a: 1 }],
  ])('%j has one meaning, and is repaired unless the reply was cut off', (text, args) => {
    const call = { type: 'call', name: 'shell', ...parseArguments(text) };
    expect(read([call])).toEqual([{ type: 'call', name: 'shell', args }]);
    expect(read([call], { finish: 'length' })).toMatchObject([{ args: {}, malformed: text }]);
  });

  test.each([
    ['{"a": "C:\\new\\dir"}', '\\d is not a JSON escape'],
    ['{"a": "it\\\'s"}', 'not a JSON escape'],
    ['{"a": "x\nprint(\'\\n\')"}', 'both real line breaks'],
    ['{"a": 1, "a": 2}', 'given twice'],
    ['{"a": 1}{"a": 2}', 'two sets'],
    ['{"a": 1}, "b": 2}', 'Expected a value'],
    ['{"a": "x"', 'The text ends'],
    ['{"a": "x', 'no closing quote'],
    ['{"a": 010}', 'Expected a value'],
    ['"ls"', 'Expected a value'],
    ['[1, 2]', 'one JSON object'],
    ['['.repeat(100_000), 'too deeply'],
  ])('%#: two meanings or none get a reason', (text, problem) => {
    expect(read([{ type: 'call', name: 'shell', ...parseArguments(text) }])).toMatchObject([
      { args: {}, malformed: text, problem: expect.stringContaining(problem) },
    ]);
  });

  test('valid JSON is read as JSON.parse reads it, and no beginning of it is ever completed', () => {
    const object = fc.dictionary(fc.stringMatching(/^[a-z "\\]{0,5}$/), fc.jsonValue({ stringUnit: 'binary' }));
    fc.assert(
      fc.property(object, fc.nat(), (value, cut) => {
        const text = JSON.stringify(value, undefined, cut % 3);
        expect(parseArguments(text)).toEqual({ args: JSON.parse(text) });
        expect(repairArguments(text.slice(0, 1 + (cut % (text.length - 1)))).malformed).toBeDefined();
      }),
      { seed: 5, numRuns: 500 },
    );
  });

  test('a whole call in the place of its arguments is unwrapped, and special tokens leave its name', () => {
    const call = { type: 'call', name: 'functions.shell<|channel|>commentary', args: CALL.args };
    expect(read([call, { ...CALL, args: JSON.parse(JSON_CALL) }])).toEqual([CALL, CALL]);
  });

  test('a call that was cut off before its first argument is not one with none', () => {
    expect(runnable(read([{ ...CALL, args: {} }], { finish: 'length' }))).toEqual([]);
  });
});

const THOUGHTS = [
  '<think>\nHmm.\n</think>\n\nYes.',
  '\n<thinking>Hmm.</thinking>Yes.',
  '<seed:think>Hmm.</seed:think>Yes.',
  '[THINK]Hmm.[/THINK]Yes.',
  '◁think▷Hmm.◁/think▷Yes.',
  '<|channel>thought\nHmm.<channel|>Yes.',
];

describe('reasoning in the text', () => {
  test.each([
    ...THOUGHTS,
    '<think> Hmm. </think> Yes.',
    'Hmm.\n</think>\n\nYes.',
    'Hmm.</think>Yes.',
    '<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>',
  ])('becomes reasoning: %j', (text) => {
    expect(read(text)).toEqual([
      { type: 'reasoning', text: 'Hmm.' },
      { type: 'text', text: 'Yes.' },
    ]);
  });

  test('is not what comes before the token that ends the reply', () => {
    expect(read('It is 4.<|end|>\n')).toEqual([{ type: 'text', text: 'It is 4.' }]);
  });

  test('that never ends is no answer, and a call may follow one that does', () => {
    expect(read('<think>Hmm', { finish: 'length' })).toEqual([{ type: 'reasoning', text: 'Hmm' }]);
    expect(read(`<think>\n\n</think>\n\n${JSON_CALL}`)).toEqual([CALL]);
  });

  test.each([
    'Strip everything up to </think> from the reply.',
    'It ends with `</think>`.',
    'The log has:\n```\nHmm.\n</think>\n```',
    'Use <think>x</think> for that.',
  ])('is not seen in %j', (text) => {
    expect(read(text)).toEqual([{ type: 'text', text }]);
  });
});

test('however a reply is cut into chunks, the live view shows its reasoning and its text, and no markup', () => {
  const replies = [
    ...THOUGHTS,
    ...MARKED.filter(([, call]) => /^[<[]/.test(call)).map(([, call]) => `<think>Hmm.</think>Looking. ${call}`),
    'a < b and x[1',
    'It has <tool_call> in it.',
    '```\n<tool_call>\n```\nSee?',
  ];
  fc.assert(
    fc.property(fc.constantFrom(...replies), fc.integer({ min: 1, max: 30 }), (reply, size) => {
      const shown = { text: '', reasoning: '' };
      const live = new LiveText((text, channel) => {
        shown[channel] += text;
      });
      for (let at = 0; at < reply.length; at += size) live.push(reply.slice(at, at + size));
      const parts = read(reply);
      live.end(parts);
      for (const type of ['text', 'reasoning']) {
        expect(shown[type].trim()).toBe(parts.find((part) => part.type === type)?.text ?? '');
      }
    }),
    { seed: 9, numRuns: 600 },
  );
});
