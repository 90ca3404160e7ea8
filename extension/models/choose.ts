/** "Logos: Choose Model": a provider, its key, one of its models and an effort, with no file to edit. */
import * as vscode from 'vscode';
import { configPath, readConfig } from '../../tools/lib/config/config';
import { EDITOR, endpointNames, PRESETS } from '../../tools/lib/config/endpoints';
import { editJsonc } from '../../tools/lib/config/jsonc';
import { EFFORTS } from '../../tools/lib/display/settings';
import { steer } from '../../tools/lib/sessions/steer';
import { Effort } from '../../tools/lib/transcript/messages';
import type { Host } from '../host';
import { EFFORT_QUESTION, itemsFor } from '../panel/pickers';
import { nameOf } from './editor-models';
import { EndpointSetup } from './endpoint-setup';
import { modelItem, type Option, pick } from './prompts';

/** Sets the default for new sessions, and the model of `session`. Undefined if the person backs out. */
export async function chooseModel(host: Host, session?: string): Promise<string | undefined> {
  const config = readConfig(host.home);
  const provider = await pick('Who serves the model?', providers(host));
  const model = await provider?.();
  if (!model) return undefined;
  const effort = model.startsWith(`${EDITOR}/`) ? config.effort : await chooseEffort(config.effort);
  if (!effort) return undefined;

  editJsonc(configPath(host.home), ['model'], model);
  if (effort !== config.effort) editJsonc(configPath(host.home), ['effort'], effort);
  if (session) await steer(await host.connect(), session, { type: 'settings', model, effort });
  vscode.window.setStatusBarMessage(
    `Logos: ${session ? 'this session and new ones' : 'new sessions'} use ${model}`,
    5000,
  );
  return model;
}

/** Each option's value runs the remaining steps and resolves to a model's name. The provider in use comes first. */
function providers(host: Host): Option<() => Promise<string | undefined>>[] {
  const { endpoints, model } = readConfig(host.home);
  const inUse = (name: string): string | undefined => (model?.startsWith(`${name}/`) ? `Now: ${model}` : undefined);
  const served = endpointNames(endpoints).map((name) => {
    const preset = endpoints[name]?.api ? undefined : PRESETS.get(name);
    const { baseUrl } = { ...preset, ...endpoints[name] };
    return {
      label: preset?.title ?? name,
      description: baseUrl && new URL(baseUrl).host,
      detail: inUse(name),
      value: () => new EndpointSetup(host, name).chooseModel(),
    };
  });
  const editors = {
    label: "The editor's models",
    description: 'GitHub Copilot and others; needs no key',
    detail: inUse(EDITOR),
    value: chooseEditorModel,
  };
  const another = {
    label: 'Another server…',
    description: 'any OpenAI-compatible endpoint, such as LM Studio, llama.cpp or vLLM',
    value: () => EndpointSetup.ofNewServer(host),
  };
  return [...[editors, ...served].sort((a, b) => Number(!a.detail) - Number(!b.detail)), another];
}

async function chooseEditorModel(): Promise<string | undefined> {
  const models = await vscode.lm.selectChatModels();
  if (models.length === 0) {
    void vscode.window.showInformationMessage(
      'The editor has no models. Sign in to GitHub Copilot, or install an extension that provides some.',
    );
    return undefined;
  }
  return pick(
    'Which model?',
    models.map((model) => ({
      ...modelItem({ id: model.name, title: nameOf(model), contextWindow: model.maxInputTokens }),
      value: `${EDITOR}/${nameOf(model)}`,
    })),
  );
}

function chooseEffort(current: Effort): Promise<Effort | undefined> {
  const efforts = [current, ...Effort.options.filter((effort) => effort !== current)];
  return pick(EFFORT_QUESTION, itemsFor(efforts, EFFORTS, current));
}
