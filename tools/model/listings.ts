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
  fetching: Promise<void>;
}

export class Listings {
  private readonly cache = new Map<string, Cached>();

  constructor(private readonly fetch: typeof globalThis.fetch) {}

  /** Starts to fetch the list if it is old. The function that is returned gives the model's entry. */
  prefetch(endpoint: ResolvedEndpoint, credentials: Credentials, id: string): () => Promise<ListedModel | undefined> {
    const key = JSON.stringify([endpoint.api, endpoint.baseUrl, credentials]);
    const cached = this.cache.get(key) ?? { models: [], fetchedAt: 0, fetching: Promise.resolve() };
    this.cache.set(key, cached);
    // A local server can be restarted with another context size at any time, and costs nothing to ask.
    const mayHaveChanged = isLocal(endpoint) && findModel(endpoint, cached.models, id)?.contextWindow !== undefined;
    if (mayHaveChanged || Date.now() - cached.fetchedAt > FRESH_MS) {
      cached.fetchedAt = Date.now();
      cached.fetching = listModels(endpoint, credentials, this.fetch).then(
        (models) => void Object.assign(cached, { models }),
        (error: unknown) => {
          // A server that is down or still loading its model will have a list soon.
          if (isLocal(endpoint) && mayPass(error)) cached.fetchedAt = 0;
          console.error(`${endpoint.name} gave no list of its models. ${messageOf(error)}`);
        },
      );
    }
    return async () => {
      await within(cached.fetching, { timeoutMs: LATE_MS });
      return findModel(endpoint, cached.models, id);
    };
  }
}

const mayPass = (error: unknown): boolean => hasCode(error, 'Unreachable', 'Unavailable');
