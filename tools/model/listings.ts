/** What endpoints list about their models. A list is fetched while a request runs, so it holds nothing up. */
import { hasCode, messageOf } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { type Credentials, isLocal, type ResolvedEndpoint } from '../lib/config/endpoints';
import type { ListedModel } from '../lib/contracts/model';
import { findModel, listModels } from '../lib/models/listing';

const FRESH_MS = 10 * 60_000;
/** How long a finished reply waits for a list that is slower than it was. */
const LATE_MS = 2000;

interface Cached {
  /** The last list that came. It stands if a later attempt fails. */
  models: ListedModel[];
  fetchedAt: number;
  fetching: Promise<unknown>;
}

export class Listings {
  private readonly cache = new Map<string, Cached>();

  constructor(private readonly fetch: typeof globalThis.fetch) {}

  /** Asks now, and keeps the answer. */
  async list(endpoint: ResolvedEndpoint, credentials: Credentials): Promise<ListedModel[]> {
    const cached = this.cachedFor(endpoint, credentials);
    cached.fetchedAt = Date.now();
    try {
      cached.models = await listModels(endpoint, credentials, this.fetch);
      return cached.models;
    } catch (error) {
      // A server that is down or still loading its model will have a list soon.
      if (hasCode(error, 'Unreachable', 'Unavailable')) cached.fetchedAt = 0;
      throw error;
    }
  }

  /** Starts to fetch the list if it is old. The function that is returned gives the model's entry. */
  prefetch(endpoint: ResolvedEndpoint, credentials: Credentials, id: string): () => Promise<ListedModel | undefined> {
    const cached = this.cachedFor(endpoint, credentials);
    // A local server can be restarted with another context size at any time, and costs nothing to ask.
    const mayHaveChanged = isLocal(endpoint) && findModel(endpoint, cached.models, id)?.contextWindow !== undefined;
    if (mayHaveChanged || Date.now() - cached.fetchedAt > FRESH_MS) {
      cached.fetching = this.list(endpoint, credentials).catch((error: unknown) =>
        console.error(`${endpoint.name} gave no list of its models. ${messageOf(error)}`),
      );
    }
    return async () => {
      await within(cached.fetching, { timeoutMs: LATE_MS });
      return findModel(endpoint, cached.models, id);
    };
  }

  private cachedFor({ api, baseUrl }: ResolvedEndpoint, credentials: Credentials): Cached {
    const key = JSON.stringify([api, baseUrl, credentials]);
    const cached = this.cache.get(key) ?? { models: [], fetchedAt: 0, fetching: Promise.resolve() };
    this.cache.set(key, cached);
    return cached;
  }
}
