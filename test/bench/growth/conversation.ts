/** A real session whose model the benchmark plays, a reply at a time. */
import assert from 'node:assert/strict';
import { EventEmitter, on } from 'node:events';
import { livingNode } from '../../../router/protocol/table';
import type { Sandbox } from '../../support/sandbox';
import type { ChatRequest, Reply } from '../../support/scripted-model';

export class Conversation {
  id: string;
  /** The request that waits for its reply. */
  request: ChatRequest;
  private answer: (reply: Reply) => void;
  private readonly requests: AsyncIterator<[ChatRequest, (reply: Reply) => void]>;

  private constructor(private readonly box: Sandbox) {
    const model = new EventEmitter();
    this.requests = on(model, 'request');
    box.model.keepsRequests = false;
    box.model.script = (request) => new Promise((answer) => model.emit('request', request, answer));
  }

  /** Starts a session, or the next turn of `id`, and waits for its first request. */
  static async begin(box: Sandbox, id?: string, text = 'Go') {
    const conversation = new Conversation(box);
    if (id) await box.steer(id, { type: 'input', text, yes: true });
    conversation.id = id ?? (await box.start(text, { yes: true }));
    await conversation.listen();
    return conversation;
  }

  /** Makes these calls in one reply, and returns their results as the next request shows them. */
  async calls(calls: Reply['calls']) {
    this.answer({ calls, promptTokens: 1 });
    await this.listen();
    const { messages } = this.request;
    const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
    const results = sinceReply.filter(({ role }) => role === 'tool').map(({ content }) => content);
    assert.equal(results.length, calls.length, JSON.stringify(sinceReply).slice(-500));
    return results;
  }

  async call(name: string, args: object, expected: RegExp) {
    const [result] = await this.calls([[name, args]]);
    assert.match(result, expected);
    return result;
  }

  /** Ends the turn, and waits until its harness has left. */
  async end(text = 'Done.') {
    const { peer } = await this.box.bus();
    this.answer({ text, promptTokens: 1 });
    await peer.changed.until(() => !livingNode(peer.table, `session:${this.id}`));
    await this.box.reaches(this.id, 'idle');
    return this.id;
  }

  private async listen() {
    [this.request, this.answer] = (await this.requests.next()).value;
  }
}
