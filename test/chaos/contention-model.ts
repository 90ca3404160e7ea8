/** A model that adds lines to shared and separate files. It knows of a file only what its messages have shown it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded } from '../support/random';
import { type ChatRequest, call, type Reply } from '../support/scripted-model';
import { type Attempt, type Lines, letGo, wasRefused, wentThrough } from './contention-judge';

interface Task {
  name: string;
  seed: number;
  attempts: number;
  /** The files that it writes, its own first. */
  writes: string[];
  /** Files that it only reads. Of `partly`, it reads just the first lines. */
  reads: string[];
  partly: string;
}

export class Writer {
  /** By round. */
  readonly attempts = new Map<number, Attempt>();

  constructor(
    readonly task: Task,
    private readonly onDisk: (file: string) => string[],
  ) {}

  async reply({ messages }: ChatRequest, round: number): Promise<Reply> {
    const { name, seed, attempts, writes, reads, partly } = this.task;
    const random = seeded(seed * 1000 + round);
    const known = this.learn(messages);
    if ([...this.attempts.keys()].filter((earlier) => earlier < round).length >= attempts) return { text: 'Done.' };
    const unread = [...writes, ...reads].filter((file) => !known.has(file)).map((path) => ['read_file', { path }]);
    if (round === 0) unread.push(['read_file', { path: partly, limit: 2 }]);
    if (unread.length > 0) return { calls: unread };

    await sleep(random.below(15));
    const last = this.attempts.get(round - 1);
    const confirmable = /confirm_write \{"call": "(\w+)"/.exec(last?.result ?? '')?.[1];
    const confirms =
      confirmable && known.get(last.file).length === last.known.get(last.file).length && random.below(3) === 0;
    const file = wasRefused(last?.result) ? last.file : random.pick(writes);
    const line = confirms ? last.line : `${file}#${name}.${round}`;
    const actual = new Map([...known.keys()].map((path) => [path, this.onDisk(path)]));
    // A request that is made again after a kill gets the same reply.
    if (!this.attempts.has(round)) this.attempts.set(round, { file, line, known, actual });

    const lines = known.get(file);
    if (confirms) return call('confirm_write', { call: confirmable });
    return random.below(2)
      ? call('write_file', { path: file, content: `${[...lines, line].join('\n')}\n` })
      : call('edit_file', { path: file, old_text: `${lines.at(-1)}\n`, new_text: `${lines.at(-1)}\n${line}\n` });
  }

  private learn(messages: ChatRequest['messages']): Lines {
    const known: Lines = new Map();
    let round = -1;
    for (const { role, content } of messages) {
      if (role === 'assistant') round++;
      if (role !== 'tool' && role !== 'user') continue;
      const text = typeof content === 'string' ? content : content.map((part) => part.text).join('\n');
      const attempt = role === 'tool' && this.attempts.get(round);
      if (attempt) attempt.result = text;
      if (attempt && wentThrough(text)) known.set(attempt.file, [...(known.get(attempt.file) ?? []), attempt.line]);
      // A line of read_file, or of a diff.
      for (const [, sign, line, file] of text.matchAll(/^(\d+\t|[+-])((\S+)#\S+)$/gm)) {
        const others = sign === '1\t' ? [] : known.get(file)?.filter((other) => other !== line);
        if (others) known.set(file, sign === '-' ? others : [...others, line]);
      }
      for (const file of letGo(text)) known.delete(file);
    }
    return known;
  }
}
