/** The extension's half of the composer. The webview clears a draft only when this says that it is stored. */

import * as vscode from 'vscode';
import type { MessageDraft, Overview, ToExtension, ToWebview } from '../../media/panel/messages';
import { readConfig, readConfigOrDefaults } from '../../tools/lib/config/config';
import { mentionedWords } from '../../tools/lib/display/mentions';
import { createSession, sessionPaths } from '../../tools/lib/sessions/folder';
import { steer } from '../../tools/lib/sessions/steer';
import type { Settings } from '../../tools/lib/transcript/entries';
import type { Host } from '../host';
import { browse, draftOf, Mentions, readAttached, storeImage } from './attachments';
import { pickSetting } from './pickers';
import { entryAt } from './seek';

interface ComposerOwner {
  post(message: ToWebview): void;
  /** The session has been created, or its defaults have changed. */
  changed(): void;
  /** Undefined until the session has a transcript. */
  overview(): Overview | undefined;
}

type ComposerMessage = Extract<
  ToExtension,
  { type: 'send' | 'withdraw' | 'stop' | 'carryOut' | 'pick' | 'suggest' | 'resolve' | 'browse' | 'image' }
>;

export class Composer {
  /** Settings that go with the first message. */
  chosen: Settings = {};
  /** As the webview last reported it. */
  draft: MessageDraft | undefined;
  private readonly mentions: Mentions;
  private readonly blobs: string;

  constructor(
    private readonly host: Host,
    private readonly session: string,
    private readonly owner: ComposerOwner,
  ) {
    this.mentions = new Mentions(host);
    this.blobs = sessionPaths(host.workspace, session).blobs;
  }

  /** The settings that hold where the transcript names none. */
  defaults(): Settings {
    const { model, mode, effort } = readConfigOrDefaults(this.host.home);
    return { model, mode, effort, ...this.chosen };
  }

  /** Clears a draft that was stored just before a reload, when its `sent` message was lost. */
  noteStored(commands: string[]): void {
    const { draft } = this;
    if (!draft || !commands.includes(draft.id)) return;
    this.draft = undefined;
    this.owner.post({ type: 'sent', id: draft.id });
  }

  async receive(message: ComposerMessage): Promise<void> {
    const { post } = this.owner;
    switch (message.type) {
      case 'send':
        return post({
          type: (await this.send(message.draft).catch(this.host.showError)) ? 'sent' : 'refused',
          id: message.draft.id,
        });
      case 'withdraw':
        return this.withdraw(message.seq, message.edit);
      case 'stop':
        return this.stop();
      case 'carryOut':
        return this.carryOut(message.plan);
      case 'resolve':
        return post({ type: 'mentioned', words: message.words, files: await this.mentions.resolve(message.words) });
      case 'pick':
        await this.pick(message.setting);
        return post({ type: 'focus', on: 'composer' });
      case 'suggest':
        return post({ type: 'suggestions', query: message.query, paths: await this.mentions.suggest(message.query) });
      case 'browse':
        return post({ type: 'fill', with: await browse(this.blobs) });
      case 'image': {
        const image = await storeImage(
          this.blobs,
          message.name,
          message.mediaType,
          Buffer.from(message.base64, 'base64'),
        );
        return post({ type: 'fill', with: { images: [image] } });
      }
    }
  }

  private async send(draft: MessageDraft): Promise<boolean> {
    const { id, text, images } = draft;
    const { host, session, owner, blobs } = this;
    const hasModel = (): boolean => Boolean(owner.overview()?.settings.model ?? readConfig(host.home).model);
    if (!hasModel()) await this.pick('model');
    if (!hasModel()) return false;
    const { question } = owner.overview()?.status ?? {};
    const begun = owner.overview()?.settings.mode !== undefined;
    const bus = await host.connect();
    const mentioned = await this.mentions.resolve(mentionedWords(text), true);
    const files = [...new Set([...mentioned.map(({ path }) => path), ...draft.files])];
    const read = await readAttached(bus, { id: session, blobs }, { ...draft, files });
    const some = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);
    const input = {
      text,
      attachments: some(read.attachments),
      images: some(images),
      delivered: some(read.delivered),
      settings: begun ? undefined : this.chosen,
    };
    createSession(host.workspace, session);
    owner.changed();
    if (question?.kind !== 'question') await steer(bus, session, { type: 'input', ...input }, id);
    else {
      // What is typed while the model waits for an answer is that answer. Only a message can carry attachments.
      const isPlain = !input.attachments && !input.images;
      if (!isPlain) await steer(bus, session, { type: 'input', ...input }, id);
      const answer = { ask: question.seq, yes: true, text: isPlain ? text : 'My answer is in the next message.' };
      await steer(bus, session, { type: 'answer', ...answer }, isPlain ? id : `${id}/answer`);
    }
    this.choose({});
    return true;
  }

  private async withdraw(seq: number, edit: boolean): Promise<void> {
    const { host, session, owner } = this;
    const entry = await entryAt(sessionPaths(host.workspace, session).transcript, seq);
    await steer(await host.connectIfDown(), session, { type: 'withdraw', input: seq });
    if (edit && entry.type === 'input') owner.post({ type: 'fill', with: draftOf(entry) });
  }

  /** Stop also stops what is queued: it goes back into the box, and is sent only if the person sends it again. */
  private async stop(): Promise<void> {
    const queued = this.owner.overview()?.queued ?? [];
    await vscode.commands.executeCommand('logos.stop', this.session);
    for (const seq of queued) await this.withdraw(seq, true);
  }

  /** Leaves plan mode for one that still asks before commands. The id makes a double click count once. */
  private async carryOut(plan: number): Promise<void> {
    const settings: Settings = { mode: this.defaults().mode === 'ask' ? 'ask' : 'default' };
    const command = { type: 'input', text: 'Carry out the plan.', settings } as const;
    await steer(await this.host.connect(), this.session, command, `carry out ${plan}`);
  }

  private async pick(setting: 'model' | 'mode' | 'effort'): Promise<void> {
    const { host, session, owner } = this;
    const recorded = owner.overview()?.settings;
    if (setting === 'model') await vscode.commands.executeCommand('logos.chooseModel', recorded && session);
    const picked = setting !== 'model' && (await pickSetting(setting, { ...this.defaults(), ...recorded }));
    if (picked && recorded?.mode) await steer(await host.connect(), session, { type: 'settings', ...picked });
    else if (picked) this.choose({ ...this.chosen, ...picked });
    owner.changed();
  }

  private choose(chosen: Settings): void {
    this.chosen = chosen;
    this.owner.post({ type: 'chosen', chosen });
  }
}
