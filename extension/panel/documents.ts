/** Read-only documents for what is too long for a row: the whole of a text, and all that a model was shown. */

import * as vscode from 'vscode';
import { getBlob } from '../../router/journal/blobs';
import { existingSession, type SessionPaths } from '../../tools/lib/sessions/folder';
import { replayTranscript } from '../../tools/lib/sessions/load';
import { patternsFor } from '../../tools/lib/sessions/search';
import type { Message } from '../../tools/lib/transcript/messages';
import { project } from '../../tools/lib/transcript/projection';
import type { Host } from '../host';
import { fenced } from '../wording';
import { entryAt } from './seek';

const SCHEME = 'logos-entry';

export function registerDocuments(host: Host): void {
  const provideTextDocumentContent = ({ path }: vscode.Uri): Promise<string> => {
    const [, session = '', seq, kind] = path.split('/');
    return (kind === 'shown' ? shown : wholeText)(existingSession(host.workspace, session), Number(seq));
  };
  host.addDisposables(vscode.workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent }));
}

/** A column that leaves the active panel in view. */
export function besidePanel(): vscode.ViewColumn {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  // A session in the side bar is covered by no editor.
  if (!(activeTabGroup.activeTab?.input instanceof vscode.TabInputWebview)) return vscode.ViewColumn.Active;
  return all.find(({ isActive }) => !isActive)?.viewColumn ?? vscode.ViewColumn.Beside;
}

export async function openText(kind: 'text' | 'shown', session: string, seq: number, find?: string): Promise<void> {
  const name = kind === 'shown' ? `Shown to the model at entry ${seq}.md` : `Entry ${seq}.txt`;
  const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${session}/${seq}/${kind}/${name}` });
  const document = await vscode.workspace.openTextDocument(uri);
  const match = find ? patternsFor(find).inText.exec(document.getText()) : null;
  const at = (offset: number): vscode.Position => document.positionAt(offset);
  const selection = match ? new vscode.Range(at(match.index), at(match.index + match[0].length)) : undefined;
  await vscode.window.showTextDocument(document, { viewColumn: besidePanel(), selection });
}

async function wholeText({ transcript, blobs }: SessionPaths, seq: number): Promise<string> {
  const entry = await entryAt(transcript, seq);
  if (entry.type === 'input') return [entry.text, ...(entry.attachments ?? []).map(({ text }) => text)].join('\n\n');
  if (entry.type !== 'result') return JSON.stringify(entry, undefined, 2);
  const text = entry.full ? (await getBlob(blobs, entry.full)).toString() : entry.text;
  return entry.isError || !entry.details?.diff ? text : `${text}\n\n${entry.details.diff}`;
}

async function shown({ transcript, blobs }: SessionPaths, seq: number): Promise<string> {
  const state = await replayTranscript(transcript, undefined, seq);
  if (state.request?.seq === seq && state.request.summary)
    return (await getBlob(blobs, state.request.summary.prompt)).toString();
  const { system, tools, messages } = project(state);
  const offered = tools.map(
    ({ name, description, input }) => `## ${name}\n\n${description}\n\n${fenced(JSON.stringify(input), 'json')}`,
  );
  return `${['# System prompt', system, '# Tools', ...offered, '# Messages', ...messages.flatMap(section)].join('\n\n')}\n`;
}

function section(message: Message): string[] {
  if (message.role === 'assistant') {
    const parts = message.parts.map((part) =>
      part.type === 'call'
        ? `Call ${part.id}: ${part.name}\n\n${fenced(JSON.stringify(part.args), 'json')}`
        : part.text,
    );
    return [`## Assistant (entry ${message.seq})`, ...parts];
  }
  const images = (message.images ?? []).map(({ name, blob }) => `Image: ${name ?? blob}`);
  const from = message.role === 'tool' ? `Result of ${message.call}` : 'User';
  return [`## ${from} (entry ${message.seq})`, fenced(message.text), ...images];
}
