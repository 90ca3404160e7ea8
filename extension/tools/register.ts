/** What the editor knows and no other process does, offered on the bus for as long as a window is open. */
import type { Host } from '../host';
import { shareBuffers } from './buffers';
import { Checker } from './checker';
import { diagnosticsTool, problemServices } from './diagnostics';
import { navigationTools } from './navigation';

export function registerEditorTools(host: Host): void {
  const checker = new Checker();
  host.provides.push(diagnosticsTool(checker), ...navigationTools(), ...problemServices(checker));
  host.addDisposables(
    checker,
    host.connected.on((bus) => void shareBuffers(host, bus).catch(host.showError)),
  );
}
