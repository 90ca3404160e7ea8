/** Keeps the session's claim on its paths posted for as long as its turn is open. */
import { ownedBy, postClaim } from '../lib/sessions/owners';
import type { Session } from './session';

export function publishOwnership(session: Session): void {
  let posted = ownedBy(session.state);
  postClaim(session.workspace, session.id, posted);
  session.changed.on(() => {
    const owns = ownedBy(session.state);
    if (owns !== posted) postClaim(session.workspace, session.id, owns);
    posted = owns;
  });
}
