/** The router: keeps the table, and shows each change to every node in one order (E3). */

import { existsSync, statSync, utimes } from 'node:fs';
import { LogosError } from '../base/errors';
import { writeStored } from '../base/stored';
import { encode, type Link, type LinkHandlers, unexpected } from '../peer/link';
import { listen, loopbackUrl } from '../peer/listener';
import { EVENTS_FORMAT } from '../protocol/events';
import type { Frame, FrameOf } from '../protocol/frames';
import { MAX_CLAIM_BYTES, MAX_FRAME_BYTES, PROTOCOL_VERSION } from '../protocol/limits';
import { type Claim, ROUTER } from '../protocol/node';
import type { RouterAddress } from '../protocol/state-dir';
import { statePaths } from '../protocol/state-dir';
import { Forwarding } from './forwarding';
import { type Member, Registry } from './registry';
import { EventStream } from './stream';

const MAX_STATE_BYTES = 64 * 1024;
/** A router cannot record its own death, so it touches its address file this often, for the next one to date it. */
const HEARTBEAT_MS = 5000;

export async function startRouter(stateDir: string, version: string): Promise<void> {
  const members = new Set<Member>();
  const alarms = new Map<Member | typeof ROUTER, string>();

  const broadcast = (frame: Frame): void => {
    const text = encode(frame);
    for (const { link } of members) {
      // A node this far behind is cut off. It catches up from the event stream when it returns.
      if (link.unsentBytes > 2 * MAX_FRAME_BYTES) link.cut();
      else link.sendEncoded(text);
    }
  };
  const vitals = (): Frame => ({
    type: 'vitals',
    vitals: {
      observers: [...members].filter(({ claim }) => claim?.role === 'observer').length,
      alarms: Object.fromEntries([...alarms].map(([who, text]) => [who === ROUTER ? who : who.claim?.id, text])),
    },
  });
  const setAlarm = (who: Member | typeof ROUTER, message: string | null): void => {
    if (message === null) alarms.delete(who);
    else alarms.set(who, message);
    broadcast(vitals());
  };

  const stream = await EventStream.open(stateDir, {
    announce: (event, offset) => broadcast({ type: 'event', event, offset }),
    blocked: (reason) => setAlarm(ROUTER, reason),
  });
  const registry = new Registry(stream, () => !existsSync(statePaths.bus(stateDir)));
  const forwarding = new Forwarding(
    () => stream.announced.table,
    (id) => registry.linkOf(id),
  );

  function register(member: Member, { protocol, node, onConflict }: FrameOf<'register'>): void {
    const refuse = (problem: string): LogosError => new LogosError('BadFrame', problem);
    if (protocol !== PROTOCOL_VERSION) throw refuse(`this router speaks protocol ${PROTOCOL_VERSION}, not ${protocol}`);
    if (member.claim && !sameNode(member.claim, node))
      throw refuse('a link keeps the id, role and instance that it began with');
    const others = stream.decided.nodes.filter(({ id }) => id !== node.id);
    const size = JSON.stringify(node).length;
    if (size > MAX_CLAIM_BYTES) throw refuse('a claim may be at most 4 MiB');
    if (size > 64 * 1024 && JSON.stringify(others).length > MAX_FRAME_BYTES / 4)
      throw refuse('the routing table is full');
    registry.register(member, node, onConflict);
    if (node.role === 'observer') broadcast(vitals());
  }

  function receive(member: Member, frame: Frame): void {
    if (frame.type === 'register') register(member, frame);
    else if (forwarding.answered(member.link, frame) || frame.type === 'error') return;
    else if (member.claim) handleFrame(member, member.claim, frame);
    else throw new LogosError('BadFrame', `send "register" before "${frame.type}"`);
  }

  function handleFrame(member: Member, { id, role }: Claim, frame: Frame): void {
    switch (frame.type) {
      case 'call':
      case 'release':
        forwarding.forward(member.link, { id, role }, frame);
        break;
      case 'cancel':
        forwarding.cancel(member.link, frame.n);
        break;
      case 'publish':
        if (JSON.stringify(frame.state).length > MAX_STATE_BYTES)
          throw new LogosError('BadFrame', 'a state may be at most 64 KiB');
        registry.publish(member, frame.state);
        break;
      case 'alarm':
        setAlarm(member, frame.message);
        break;
      case 'refuse':
        stream.record({ type: 'rejected', ...frame.rejection });
        break;
      case 'dismiss':
        registry.dismiss(frame.id, frame.successor);
        break;
      case 'leave':
        registry.leave(member);
        break;
      case 'drained':
        registry.drained(member);
        break;
      default:
        throw unexpected(frame);
    }
  }

  function accept(link: Link): LinkHandlers {
    const member: Member = { link };
    members.add(member);
    link.send(vitals());
    link.send({ type: 'table', ...stream.announced, version });
    return {
      frame: (frame) => receive(member, frame),
      closed(cause) {
        members.delete(member);
        forwarding.closed(link);
        registry.disconnected(member, cause);
        if (alarms.delete(member) || member.claim?.role === 'observer') broadcast(vitals());
      },
    };
  }

  const addressFile = statePaths.router(stateDir);
  const lastAlive = statSync(addressFile, { throwIfNoEntry: false })?.mtime.getTime();
  stream.record({ type: 'epoch', format: EVENTS_FORMAT, pid: process.pid, version, lastAlive });
  const [{ port, token }] = await Promise.all([listen(accept), registry.inherit()]);
  await stream.settled();
  const address: RouterAddress = { format: 1, pid: process.pid, url: loopbackUrl(port), token };
  writeStored(addressFile, address, { cache: true });
  // A missed beat only makes that date less exact.
  setInterval(() => utimes(addressFile, new Date(), new Date(), () => undefined), HEARTBEAT_MS).unref();
}

const sameNode = (a: Claim, b: Claim): boolean => a.id === b.id && a.role === b.role && a.instance === b.instance;
