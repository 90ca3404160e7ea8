/**
 * The steps from an endpoint to one of its models. What the person enters is saved as soon as the endpoint has not
 * refused it, so backing out later loses nothing. A new server is saved only once it has answered, or a model is named.
 */
import * as vscode from 'vscode';
import { hasCode, messageOf } from '../../router/base/errors';
import { configPath, readConfig } from '../../tools/lib/config/config';
import {
  BaseUrl,
  credentialsOf,
  type Endpoint,
  endpointNames,
  HeaderName,
  HeaderValue,
  isLoopback,
  keyVariables,
  PRESETS,
  type ResolvedEndpoint,
  resolveEndpoint,
} from '../../tools/lib/config/endpoints';
import { editJsonc } from '../../tools/lib/config/jsonc';
import type { ListedModel } from '../../tools/lib/contracts/model';
import { listModels } from '../../tools/lib/models/listing';
import { WORKSPACE_HEADER } from '../../tools/lib/models/responses';
import type { Host } from '../host';
import { escapeNotification } from '../ui';
import { ask, confirm, modelItem, type Option, pick, whileBusy } from './prompts';

/** Resolves to ENDPOINT/MODEL, or to undefined if the person backs out. */
type SetupStep = () => Promise<string | undefined>;

const PLACEHOLDER_LENGTH = 75;

export class EndpointSetup {
  /** The changes to its entry in config.json, and the secrets by variable, that are not saved yet. */
  private changes: Endpoint = {};
  private readonly typed = new Map<string, string>();

  constructor(
    private readonly host: Host,
    private name: string,
  ) {}

  static async ofNewServer(host: Host): Promise<string | undefined> {
    const baseUrl = await askForAddress();
    if (!baseUrl) return undefined;
    const { endpoints } = readConfig(host.home);
    const known = Object.keys(endpoints).find((name) => endpoints[name]?.baseUrl === baseUrl);
    const setup = new EndpointSetup(host, known ?? freeName(baseUrl, endpointNames(endpoints)));
    if (!known) setup.changes = { api: 'openai-compatible', baseUrl };
    return setup.chooseModel();
  }

  readonly chooseModel: SetupStep = async () => {
    const { endpoint } = this;
    const secrets = await this.secrets();
    if (endpoint.keyNames.length > 0 && !endpoint.keyNames.some((name) => secrets.has(name))) {
      // A server of the person's own must be removable without its key.
      return this.saved?.api ? this.offer(`There is no key for ${this.title}.`, []) : this.askForKey();
    }
    const missing = endpoint.headerVariables.find((name) => !secrets.has(name));
    if (missing) return this.askForSecret(missing, `Enter the value of ${missing}, for a header of ${this.title}.`);

    let models: ListedModel[] | undefined;
    try {
      // The editor's `fetch` follows the editor's proxy settings.
      const listing = listModels(
        endpoint,
        credentialsOf(endpoint, (name) => secrets.get(name)),
        fetch,
      );
      models = await whileBusy(`Asking ${this.title} for its models…`, listing);
    } catch (error) {
      return this.recover(error);
    }
    if (!models) return undefined;
    await this.save();
    const options = models.map((model) => ({ ...modelItem(model), value: () => this.choose(model.id) }));
    return this.offer(models.length > 0 ? 'Which model?' : `${this.title} has no models yet.`, options);
  };

  /** Its entry in config.json, if it has one. */
  private get saved(): Endpoint | undefined {
    return readConfig(this.host.home).endpoints[this.name];
  }

  private get isNew(): boolean {
    return !this.saved && !PRESETS.has(this.name);
  }

  private get endpoint(): ResolvedEndpoint {
    return resolveEndpoint(this.name, { [this.name]: { ...this.saved, ...this.changes } });
  }

  private get title(): string {
    const { preset = '', baseUrl } = this.endpoint;
    return PRESETS.get(preset)?.title ?? new URL(baseUrl).host;
  }

  /** The secrets that are at hand for the endpoint, by variable. */
  private async secrets(): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    for (const name of [...this.endpoint.keyNames, ...this.endpoint.headerVariables]) {
      const secret = this.typed.get(name) || (await this.host.context.secrets.get(name)) || process.env[name]?.trim();
      if (secret) found.set(name, secret);
    }
    return found;
  }

  private async recover(error: unknown): Promise<string | undefined> {
    const problem = messageOf(error);
    const isRefused = hasCode(error, 'BadKey');
    // Asked for a key at once, a person whose stored key went to a wrong address could never change that address.
    if (isRefused && (this.isNew || this.typed.size > 0)) return this.askForKey(problem);
    if (!isRefused && !this.isNew) await this.save();
    // The picker has one line for the server's reason, and a notification with a button opens to show all of it.
    if (problem.length > PLACEHOLDER_LENGTH)
      void vscode.window.showWarningMessage(escapeNotification(problem), 'Close');
    return this.offer(problem, [{ label: '$(refresh) Try again', value: this.chooseModel }]);
  }

  private async offer(question: string, options: Option<SetupStep>[]): Promise<string | undefined> {
    const { endpoint, saved } = this;
    const hasStoredKey = endpoint.apiKeyEnv && (await this.host.context.secrets.get(endpoint.apiKeyEnv));
    const hasOwnAddress = !endpoint.preset || endpoint.api === 'ollama' || saved?.baseUrl;
    const actions: [label: string, isOffered: unknown, step: SetupStep][] = [
      ['$(edit) Type the name of a model…', true, () => this.askForName()],
      ['$(key) Enter a key…', true, () => this.askForKey()],
      ['$(organization) Enter a workspace ID…', endpoint.api === 'anthropic', () => this.askForWorkspace()],
      ['$(list-flat) Set a header…', true, () => this.askForHeader()],
      ['$(globe) Change the address…', hasOwnAddress, () => this.changeAddress()],
      ['$(trash) Forget the stored key', hasStoredKey, () => this.forgetKey()],
      [endpoint.preset ? '$(discard) Restore the defaults' : '$(trash) Remove this server', saved, () => this.remove()],
    ];
    const offered = actions.flatMap(([label, isOffered, value]) =>
      isOffered ? { label, value, alwaysShow: true } : [],
    );
    return (await pick(question, [...options, ...offered]))?.();
  }

  private askForKey(problem = ''): Promise<string | undefined> {
    const apiKeyEnv = this.endpoint.apiKeyEnv || variableFor('KEY', this.name);
    const changes = this.endpoint.apiKeyEnv ? {} : { apiKeyEnv };
    return this.askForSecret(apiKeyEnv, `${problem} Paste your key for ${this.title}.`.trim(), changes);
  }

  private async askForSecret(variable: string, question: string, changes: Endpoint = {}): Promise<string | undefined> {
    const prompt = `${question} It is kept in the editor's secret storage.`;
    const secret = await ask({ prompt, password: true }, unlessHeaderValue);
    if (!secret) return undefined;
    this.typed.set(variable, secret);
    return this.tryWith(changes);
  }

  private async askForHeader(): Promise<string | undefined> {
    const header = await ask(
      { prompt: `The name of a header for every request to ${this.title}` },
      (answer) => !HeaderName.safeParse(answer).success && 'Enter only the name, with no spaces and no colon.',
    );
    if (!header) return undefined;
    const variable = variableFor('HEADER', `${this.name}_${header}`);
    return this.askForSecret(variable, `Enter the value of ${header}.`, this.withHeader(header, `\${${variable}}`));
  }

  /** The ID is no secret, so it goes into config.json, where the `logos` command finds it too. */
  private async askForWorkspace(): Promise<string | undefined> {
    const prompt = 'The ID of your workspace, from Settings, Workspaces in the Claude Console';
    const id = await ask({ prompt, placeHolder: 'wrkspc_…' }, unlessHeaderValue);
    return id && this.tryWith(this.withHeader(WORKSPACE_HEADER, id));
  }

  private withHeader(name: string, value: string): Endpoint {
    const others = Object.entries(this.endpoint.headers ?? {}).filter(
      ([other]) => other.toLowerCase() !== name.toLowerCase(),
    );
    return { headers: { ...Object.fromEntries(others), [name]: value } };
  }

  private async changeAddress(): Promise<string | undefined> {
    const { baseUrl: current, keyNames } = this.endpoint;
    const baseUrl = await askForAddress(current, keyNames.length > 0 ? '. Its key will be sent there' : '');
    if (!baseUrl) return undefined;
    // A server that has no secrets yet is named after the address that turns out to be right.
    if (this.isNew && this.typed.size === 0)
      this.name = freeName(baseUrl, endpointNames(readConfig(this.host.home).endpoints));
    return this.tryWith({ baseUrl });
  }

  private tryWith(changes: Endpoint): Promise<string | undefined> {
    Object.assign(this.changes, changes);
    return this.chooseModel();
  }

  private async askForName(): Promise<string | undefined> {
    const id = await ask({ prompt: `The name of the model at ${this.title}` }, (answer) => !answer && 'Enter a name.');
    return id && this.choose(id);
  }

  private async choose(id: string): Promise<string> {
    await this.save();
    return `${this.name}/${id}`;
  }

  /** The config comes first: a secret is handed to the model client only if the config names its variable. */
  private async save(): Promise<void> {
    for (const [field, value] of Object.entries(this.changes)) {
      editJsonc(configPath(this.host.home), ['endpoints', this.name, field], value);
    }
    for (const [variable, secret] of this.typed) await this.host.context.secrets.store(variable, secret);
    this.changes = {};
    this.typed.clear();
  }

  private async forgetKey(): Promise<undefined> {
    await this.host.context.secrets.delete(this.endpoint.apiKeyEnv ?? '');
  }

  private async remove(): Promise<undefined> {
    const { host, name, endpoint } = this;
    const detail = 'Its entry is removed from config.json, with the secrets that only it uses.';
    const action = endpoint.preset ? 'Restore' : 'Remove';
    if (
      !(await confirm(
        endpoint.preset ? `Restore the defaults of ${this.title}?` : `Remove ${this.title}?`,
        detail,
        action,
      ))
    )
      return;
    const { model, endpoints } = readConfig(host.home);
    const { [name]: _removed, ...others } = endpoints;
    const unused = keyVariables(endpoints).filter((variable) => !keyVariables(others).includes(variable));
    for (const variable of unused) await host.context.secrets.delete(variable);
    editJsonc(configPath(host.home), ['endpoints', name], undefined);
    if (!endpoint.preset && model?.startsWith(`${name}/`)) editJsonc(configPath(host.home), ['model'], undefined);
  }
}

async function askForAddress(value?: string, note = ''): Promise<string | undefined> {
  const typed = await ask(
    { prompt: `The address of the server${note}`, placeHolder: 'http://127.0.0.1:8080/v1', value },
    (answer) => !BaseUrl.safeParse(answer).success && 'Enter a URL that begins with http:// or https://.',
  );
  return typed?.replace(/(\/chat\/completions)?\/*$/, '');
}

const unlessHeaderValue = (answer: string): string | false =>
  !HeaderValue.safeParse(answer).success && 'Enter letters, digits and punctuation, on one line.';

const variableFor = (kind: 'KEY' | 'HEADER', name: string): string =>
  `LOGOS_${kind}_${name.toUpperCase().replace(/\W/g, '_')}`;

/** "local" for this machine, and "groq" for api.groq.com. */
function freeName(baseUrl: string, taken: string[]): string {
  const labels = new URL(baseUrl).hostname.split('.');
  const domain = labels.at(-2) ?? labels[0] ?? '';
  const stem = isLoopback(baseUrl) ? 'local' : /^(?!vscode$)[a-z][\w-]+$/.test(domain) ? domain : 'server';
  let name = stem;
  for (let n = 2; taken.includes(name); n++) name = `${stem}${n}`;
  return name;
}
