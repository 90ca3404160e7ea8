/** The extension's half of the composer. The webview clears a draft only when this says that it is stored. */
import * as vscode from 'vscode';
import type { Draft, ToExtension, ToWebview } from '../../media/panel/messages';
import { readConfig, readConfigOrDefaults } from '../../tools/lib/config/config';
import { createSession, sessionPaths } from '../../tools/lib/sessions/folder';
import { steer } from '../../tools/lib/sessions/steer';
import type { Settings } from '../../tools/lib/transcript/entries';
import type { Host } from '../host';
import { browse, Mentions, readAttached, storeImage } from './attachments';
import { pickSetting } from './pickers';

interface ComposerOwner {
  post(message: ToWebview): void;
  /** The session has been created, or its defaults have changed. */
  changed(): void;
  /** Undefined until the session has a transcript. */
  settings(): Settings | undefined;
}

type ComposerMessage = Extract<ToExtension, { type: 'send' | 'pick' | 'suggest' | 'browse' | 'image' }>;

export class Composer {
  /** Settings that go with the first message. */
  chosen: Settings = {};
  /** As the webview last reported it. */
  draft: Draft | undefined;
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

  private async send(draft: Draft): Promise<boolean> {
    const { id, text, images } = draft;
    const { host, session, owner, blobs } = this;
    const hasModel = (): boolean => Boolean(owner.settings()?.model ?? readConfig(host.home).model);
    if (!hasModel()) await this.pick('model');
    if (!hasModel()) return false;
    const begun = owner.settings()?.mode !== undefined;
    const bus = await host.connect();
    const read = await readAttached(bus, { id: session, blobs }, draft);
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
    await steer(bus, session, { type: 'input', ...input }, id);
    this.choose({});
    return true;
  }

  private async pick(setting: 'model' | 'mode' | 'effort'): Promise<void> {
    const { host, session, owner } = this;
    const recorded = owner.settings();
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
