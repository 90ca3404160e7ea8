/** Models in the editor: choosing one, keeping keys, and serving the editor's own models to the bus. */
import { implement } from '../../router/peer/tool';
import { askEditorModel } from '../../tools/lib/contracts/model';
import type { Host } from '../host';
import type { SessionArgument } from '../sessions/choose';
import { chooseModel } from './choose';
import { answerWithEditorModel } from './editor-models';
import { supplyKeys } from './keys';

export function registerModels(host: Host): void {
  supplyKeys(host);
  host.provides.push(implement(askEditorModel, answerWithEditorModel));
  host.command('logos.chooseModel', (session: SessionArgument) =>
    chooseModel(host, (typeof session === 'string' ? session : session?.id) ?? host.sessions.active),
  );
}
