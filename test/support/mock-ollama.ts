/** Ollama's own API, as version 0.24 behaves. Each character of a message is a token. */

export function mockOllama({
  context = 4096,
  trainedFor = 131_072,
  capabilities = ['tools'],
  isOld = false,
  loads = [],
} = {}) {
  let loaded: number | undefined;
  let shifts: boolean | undefined;
  const json = (body: object, status = 200) => ({ status, body });
  return ({ url, body }) => {
    if (url.endsWith('/api/ps'))
      return json({ models: loaded ? [{ name: 'qwen3:latest', context_length: loaded }] : [] });
    if (url.endsWith('/api/show')) return json({ capabilities });
    if (body.think && !capabilities.includes('thinking')) return json({ error: 'does not support thinking' }, 400);
    const size = Math.min(body.options?.num_ctx ?? context, trainedFor);
    // Later versions start the model again when `shift` changes, as all do when the size changes.
    if (size !== loaded || (body.shift ?? true) !== shifts) loads.push(size);
    [loaded, shifts] = [size, body.shift ?? true];
    if (body.messages.length === 0) return json({ message: { content: '' }, done: true, done_reason: 'load' });
    const sizes = body.messages.map(({ content }) => content.length);
    const total = () => sizes.reduce((sum, size) => sum + size, 0);
    while (total() > loaded) {
      if (body.truncate === false && !isOld) return json({ error: 'the input length exceeds the context length' }, 400);
      sizes.shift();
    }
    const tool_calls = [{ id: 'call_a', function: { index: 0, name: 'look', arguments: { at: 1 } } }];
    return [
      ...[{ thinking: 'Hmm.' }, { content: 'Look' }, { content: 'ing.' }, { tool_calls }].map((message) => ({
        message: { role: 'assistant', content: '', ...message },
        done: false,
      })),
      { message: { content: '' }, done: true, done_reason: 'stop', prompt_eval_count: total(), eval_count: 5 },
    ].map((chunk) => `${JSON.stringify(chunk)}\n`);
  };
}
