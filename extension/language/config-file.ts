/**
 * Completion, hovers and validation for the config file. The editor's JSON support ties a schema only to a fixed file
 * name, and this file is wherever `$LOGOS_HOME` points.
 */
import { getLanguageService, type JSONSchema, TextDocument } from 'vscode-json-languageservice';
import type {
  CompletionList,
  Diagnostic,
  Hover,
  Position,
  TextDocumentContentChangeEvent,
} from 'vscode-languageserver';
import * as z from 'zod';
import { Config } from '../../tools/lib/config/config';

/** The editor's JSON support already reports mistakes of syntax, whose codes lie in this range. */
const SYNTAX_CODES = { first: 0x101, last: 0x2ff };

// It is given no way to fetch a schema, so a "$schema" in the file loads nothing.
const json = getLanguageService({ clientCapabilities: {} });
const schema: JSONSchema = JSON.parse(JSON.stringify(z.toJSONSchema(Config, { io: 'input', target: 'draft-7' })));
json.configure({ allowComments: true, schemas: [{ uri: 'logos:/config.schema.json', fileMatch: ['*'], schema }] });

export class ConfigFile {
  private readonly document: TextDocument;

  constructor(uri: string, text: string) {
    this.document = TextDocument.create(uri, 'jsonc', 0, text);
  }

  edit(changes: TextDocumentContentChangeEvent[]): void {
    TextDocument.update(this.document, changes, this.document.version + 1);
  }

  async diagnostics(): Promise<Diagnostic[]> {
    const { document } = this;
    const found = await json.doValidation(
      document,
      json.parseJSONDocument(document),
      { schemaValidation: 'error' },
      schema,
    );
    return found
      .filter(({ code }) => !(Number(code) >= SYNTAX_CODES.first && Number(code) <= SYNTAX_CODES.last))
      .map((diagnostic) => ({ ...diagnostic, source: 'logos', code: undefined }));
  }

  async complete(position: Position): Promise<CompletionList | null> {
    const list = await json.doComplete(this.document, position, json.parseJSONDocument(this.document));
    return list && { ...list, items: list.items.filter(({ label }) => label !== '$schema') };
  }

  hover(position: Position): PromiseLike<Hover | null> {
    return json.doHover(this.document, position, json.parseJSONDocument(this.document));
  }
}
