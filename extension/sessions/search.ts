/** Search: names match at once, and transcripts as they are read. */
import * as vscode from 'vscode';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import { findMention, type Mention } from '../../tools/lib/sessions/search';
import type { Host } from '../host';
import { shortTime } from '../ui';
import { oneLine } from '../wording';
import { iconOf, titleOf } from './appearance';

interface Hit extends vscode.QuickPickItem {
  id: string;
  seq?: number;
}

const MAX_MENTIONS = 50;

function hit(session: SessionSummary, mention?: Mention): Hit {
  return {
    id: session.id,
    seq: mention?.seq,
    label: titleOf(session),
    description: shortTime(session.updatedAt) + (session.archived ? ' · archived' : ''),
    detail: mention && oneLine(mention.excerpt, 150),
    iconPath: iconOf(session),
    alwaysShow: true,
  };
}

export function registerSearch(host: Host): void {
  host.command('logos.searchSessions', async () => {
    await host.sessions.refresh();
    const picker = vscode.window.createQuickPick<Hit>();
    let searching = new AbortController();

    const search = async (text: string): Promise<void> => {
      searching.abort();
      searching = new AbortController();
      const { signal } = searching;
      const named = ({ id, title }: SessionSummary): boolean =>
        `${title} ${id}`.toLowerCase().includes(text.toLowerCase());
      const { all } = host.sessions;
      picker.items = all.filter(named).map((session) => hit(session));
      picker.busy = true;
      let mentions = 0;
      for (const session of all.filter((session) => !named(session))) {
        const mention = await findMention(session.transcript, text, signal).catch((error: Error) => {
          if (!signal.aborted) host.log.warn(`${session.transcript} could not be searched: ${error.message}`);
        });
        if (signal.aborted) return;
        if (!mention) continue;
        const { activeItems } = picker;
        picker.items = [...picker.items, hit(session, mention)];
        if (activeItems.length > 0) picker.activeItems = activeItems;
        if (++mentions === MAX_MENTIONS) break;
      }
      picker.busy = false;
    };

    picker.placeholder = 'Search sessions by name, or by what was said in them';
    picker.matchOnDetail = true;
    picker.onDidChangeValue((text) => search(text.trim()));
    picker.onDidAccept(() => {
      const [chosen] = picker.selectedItems;
      if (!chosen) return;
      picker.hide();
      void vscode.commands.executeCommand('logos.openSession', chosen.id, chosen.seq);
    });
    picker.onDidHide(() => {
      searching.abort();
      picker.dispose();
    });
    void search('');
    picker.show();
  });
}
