/** Chooses the HTTP dispatcher for a URL. It uses the person's proxy, and leaves timeouts to the caller. */
import type { Dispatcher } from 'undici';
import { LogosError } from '../../../router/base/errors';
import type { EditorProxy } from '../contracts/model';
import { isLoopback } from './endpoints';

/** By default both are 300 s, which a local model can need for its first token. */
const NO_LIMITS = { headersTimeout: 0, bodyTimeout: 0 };

const dispatchers = new Map<string, Dispatcher>();

/** The editor's settings come before the environment, as they do in the editor. */
export async function dispatcherFor(url: string, editor: EditorProxy, env: NodeJS.ProcessEnv): Promise<Dispatcher> {
  const settings = isLoopback(url)
    ? { httpProxy: '', httpsProxy: '' }
    : {
        httpProxy: proxyUrl(editor.url || env.http_proxy || env.HTTP_PROXY),
        httpsProxy: proxyUrl(editor.url || env.https_proxy || env.HTTPS_PROXY),
        noProxy: editor.bypass || env.no_proxy || env.NO_PROXY || '',
      };
  const key = JSON.stringify(settings);
  const { EnvHttpProxyAgent } = await import('undici');
  const dispatcher = dispatchers.get(key) ?? new EnvHttpProxyAgent({ ...NO_LIMITS, ...settings, proxyTunnel: false });
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

/** People often leave the scheme out. */
function proxyUrl(setting = ''): string {
  const url = setting && !setting.includes('://') ? `http://${setting}` : setting;
  if (!url || URL.canParse(url)) return url;
  throw new LogosError('BadConfig', 'The proxy in http.proxy, HTTPS_PROXY or HTTP_PROXY is not a URL. Correct it.');
}
