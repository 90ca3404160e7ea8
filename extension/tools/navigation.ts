/** The editor's definitions and references, as tools. A model names a symbol and its line, since it miscounts columns. */
import * as vscode from 'vscode';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { type Tool, tool } from '../../router/peer/tool';
import { escapeRegExp } from '../../tools/lib/text/escape';
import { nameOf, openNamed } from './documents';
import { askTypeScript, isInProject, isTypeScript } from './typescript';

const LISTED = 200;
const NO_PROJECT =
  '[No tsconfig.json or jsconfig.json covers this file, so other files may be missed. Check with search.]';

const SymbolPosition = z.object({
  path: z.string(),
  line: z.int().positive(),
  symbol: z.string().min(1).describe('As written on that line'),
});
type SymbolPosition = z.infer<typeof SymbolPosition>;

function positionOf(document: vscode.TextDocument, { path, line, symbol }: SymbolPosition): vscode.Position {
  const text = line <= document.lineCount ? document.lineAt(line - 1).text : '';
  const literal = escapeRegExp(symbol);
  const column = text.search(new RegExp(`(?<![\\p{L}\\p{N}_$])${literal}(?![\\p{L}\\p{N}_$])`, 'u'));
  if (column === -1) {
    throw new LogosError('InvalidArguments', `"${symbol}" is not on line ${line} of ${path}. Read the file again.`);
  }
  // In "a.b" it is b that is meant.
  return new vscode.Position(line - 1, column + symbol.length - 1);
}

/** It gives places and no text: what a session reads goes through the files tool, which keeps its read set. */
function lookUp(name: string, description: string, command: string): Tool {
  return tool({
    name,
    description: `${description}, by the editor's language services.`,
    effect: 'read',
    category: 'search',
    paths: ['path'],
    input: SymbolPosition,
    async run(place) {
      const document = await openNamed(place.path);
      const position = positionOf(document, place);
      // Until it has loaded the project, TypeScript answers from the one file alone.
      if (isTypeScript(document.uri)) await askTypeScript(document);
      const found = await vscode.commands.executeCommand<(vscode.Location | vscode.LocationLink)[]>(
        command,
        document.uri,
        position,
      );
      const places = found.slice(0, LISTED).map((target) => {
        const [uri, { start }] =
          'uri' in target
            ? [target.uri, target.range]
            : [target.targetUri, target.targetSelectionRange ?? target.targetRange];
        return `${nameOf(uri)}:${start.line + 1}:${start.character + 1}`;
      });
      if (found.length > LISTED) places.push(`… and ${found.length - LISTED} more`);
      if (isTypeScript(document.uri) && !isInProject(document.uri.fsPath)) places.push(NO_PROJECT);
      return [...new Set(places)].join('\n') || `No language service knows "${place.symbol}" there. Use search.`;
    },
  });
}

export const navigationTools = (): Tool[] => [
  lookUp('find_definition', 'Finds where a symbol is defined', 'vscode.executeDefinitionProvider'),
  lookUp('find_references', 'Finds every use of a symbol', 'vscode.executeReferenceProvider'),
];
