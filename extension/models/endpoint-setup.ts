/** The steps from an endpoint to one of its models. A new key or server is saved only once a model has been chosen with it. */
import { hasCode, messageOf } from '../../router/base/errors';
import { configPath, readConfig } from '../../tools/lib/config/config';
import {
  BaseUrl,
  endpointNames,
  isLoopback,
  PRESETS,
  type ResolvedEndpoint,
  resolveEndpoint,
} from '../../tools/lib/config/endpoints';
import { editJsonc } from '../../tools/lib/config/jsonc';
import type { Host } from '../host';
import { type ListedModel, listModels } from './listing';
import { ask, modelItem, type Option, pick, whileBusy } from './prompts';

type Step = () => Promise<string | undefined>;

export class EndpointSetup {
  private typedKey: string | undefined;

  constructor(
    private readonly host: Host,
    private readonly endpoint: ResolvedEndpoint,
    private readonly isNew = false,
  ) {}

  static async ofNewServer(host: Host, value?: string): Promise<EndpointSetup | undefined> {
    const typed = await ask(
      { prompt: 'The address of the server', placeHolder: 'http://127.0.0.1:8080/v1', value },
      (answer) => !BaseUrl.safeParse(answer).success && 'Enter a URL that begins with http:// or https://.',
    );
    if (!typed) return undefined;
    const baseUrl = typed.replace(/(\/chat\/completions)?\/*$/, '');
    const { endpoints } = readConfig(host.home);
    const known = Object.keys(endpoints).find((name) => endpoints[name]?.baseUrl === baseUrl);
    if (known) return new EndpointSetup(host, resolveEndpoint(known, endpoints));
    const name = freeName(baseUrl, endpointNames(endpoints));
    return new EndpointSetup(host, resolveEndpoint(name, { [name]: { api: 'openai-compatible', baseUrl } }), true);
  }

  /** Resolves to ENDPOINT/MODEL. */
  readonly chooseModel: Step = async () => {
    const key = this.typedKey ?? (await this.knownKey());
    if (!key && this.endpoint.keyNames.length > 0) return this.askForKey();
    let models: ListedModel[] | undefined;
    try {
      models = await whileBusy(`Asking ${this.title} for its models…`, listModels(this.endpoint, key));
    } catch (error) {
      if (hasCode(error, 'BadKey')) return this.askForKey(messageOf(error));
      return this.offer(messageOf(error), [{ label: 'Try again', value: this.chooseModel }]);
    }
    if (!models) return undefined;
    const options = models.map((model) => ({ ...modelItem(model), value: () => this.save(model.id) }));
    return this.offer(models.length > 0 ? 'Which model?' : `${this.title} has no models yet.`, options);
  };

  private get title(): string {
    return PRESETS.get(this.endpoint.preset ?? '')?.title ?? new URL(this.endpoint.baseUrl).host;
  }

  private get keyName(): string {
    return this.endpoint.apiKeyEnv ?? `LOGOS_KEY_${this.endpoint.name.toUpperCase().replace(/\W/g, '_')}`;
  }

  private async knownKey(): Promise<string | undefined> {
    const { apiKeyEnv, keyNames } = this.endpoint;
    return (
      (apiKeyEnv && (await this.host.context.secrets.get(apiKeyEnv))) ||
      keyNames.map((name) => process.env[name]).find(Boolean)
    );
  }

  private async offer(question: string, options: Option<Step>[]): Promise<string | undefined> {
    const { host, endpoint, keyName } = this;
    const changeAddress: Step = async () => (await EndpointSetup.ofNewServer(host, endpoint.baseUrl))?.chooseModel();
    const forgetKey: Step = async () => void (await host.context.secrets.delete(keyName));
    const actions = [
      { label: '$(edit) Type the name of a model…', value: () => this.askForName() },
      { label: '$(key) Enter a key…', value: () => this.askForKey() },
      ...(this.isNew ? [{ label: '$(globe) Change the address…', value: changeAddress }] : []),
      ...((await host.context.secrets.get(keyName))
        ? [{ label: '$(trash) Forget the stored key', value: forgetKey }]
        : []),
    ];
    const step = await pick(question, [...options, ...actions.map((action) => ({ ...action, alwaysShow: true }))]);
    return step?.();
  }

  private async askForKey(problem = ''): Promise<string | undefined> {
    const prompt = `${problem} Paste your key for ${this.title}. It is kept in the editor's secret storage.`.trim();
    this.typedKey = await ask(
      { prompt, password: true },
      (answer) => !/^[!-~]+$/.test(answer) && 'A key is made of letters, digits and punctuation, with no spaces.',
    );
    return this.typedKey && this.chooseModel();
  }

  private async askForName(): Promise<string | undefined> {
    const id = await ask({ prompt: `The name of the model at ${this.title}` }, (answer) => !answer && 'Enter a name.');
    return id && this.save(id);
  }

  private async save(id: string): Promise<string> {
    const { name, api, baseUrl, apiKeyEnv } = this.endpoint;
    const path = configPath(this.host.home);
    if (this.isNew) editJsonc(path, ['endpoints', name], { api, baseUrl });
    if (this.typedKey && !apiKeyEnv) editJsonc(path, ['endpoints', name, 'apiKeyEnv'], this.keyName);
    if (this.typedKey) await this.host.context.secrets.store(this.keyName, this.typedKey);
    return `${name}/${id}`;
  }
}

/** "local" for this machine, and "groq" for api.groq.com. */
function freeName(baseUrl: string, taken: string[]): string {
  const labels = new URL(baseUrl).hostname.split('.');
  const domain = labels.at(-2) ?? labels[0] ?? '';
  const stem = isLoopback(baseUrl) ? 'local' : /^(?!vscode$)[a-z][\w-]+$/.test(domain) ? domain : 'server';
  let name = stem;
  for (let n = 2; taken.includes(name); n++) name = `${stem}${n}`;
  return name;
}
