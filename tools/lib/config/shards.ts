/** Where the shard service listens, and where it keeps its log. Secrets are named by file, never written here. */
import * as z from 'zod';

const file = (what: string): z.ZodOptional<z.ZodString> =>
  z.string().min(1).optional().describe(`${what} A relative path starts at the folder of this file.`);

const Server = z
  .string()
  .regex(/^((nats|tls):\/\/)?[^\s@/,]+$/, 'write it as nats://HOST:PORT, with no user or password in it');

export const NatsSettings = z.strictObject({
  servers: z.array(Server).min(1).describe('The servers of the cluster, such as "nats://10.0.0.1:4222".'),
  stream: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'use 1 to 64 letters, digits, _ and -')
    .default('logos-shards')
    .describe('Services that name the same stream serve the same shards.'),
  replicas: z.int().min(1).max(5).default(3).describe('How many servers hold the stream, if it has to be created.'),
  credentialsFile: file('A NATS .creds file.'),
  tokenFile: file('A file that holds a NATS token.'),
  user: z.string().optional().describe('A NATS user, whose password is in passwordFile.'),
  passwordFile: file('A file that holds the password of the user.'),
  tls: z
    .strictObject({
      caFile: file('The authority that signed the certificates of the servers.'),
      certFile: file('The certificate of this client.'),
      keyFile: file('The private key of this client.'),
    })
    .optional()
    .describe('Refuse a connection without TLS.'),
});
export type NatsSettings = z.infer<typeof NatsSettings>;

export const ShardSettings = z.strictObject({
  host: z.string().min(1).default('127.0.0.1').describe('The address to listen on.'),
  port: z.int().min(1).max(65_535).optional().describe('By default each workspace picks a free port and keeps it.'),
  nats: NatsSettings.optional().describe('Keep the shards in a replicated JetStream stream, not in a local journal.'),
});
export type ShardSettings = z.infer<typeof ShardSettings>;
