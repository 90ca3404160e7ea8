/** The command that checks the set-up, part by part, and says how to mend each. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Command } from 'commander';
import { hasCode, ignoring, LogosError, messageOf } from '../../../router/base/errors';
import { fitArguments } from '../../lib/calls/arguments';
import { intendedTool } from '../../lib/calls/synonyms';
import type { Bus } from '../../lib/client/bus';
import { configPath, ModelName, NO_MODEL, readConfig } from '../../lib/config/config';
import { EDITOR, type ResolvedEndpoint, resolveEndpoint, splitModelName } from '../../lib/config/endpoints';
import { askEditorModel, askModel, listEndpointModels, type ModelReply } from '../../lib/contracts/model';
import { findModel } from '../../lib/models/listing';
import { asSentence } from '../../lib/models/responses';
import type { ProposedCall } from '../../lib/transcript/messages';
import { replyText } from '../../lib/transcript/wording';
import { git, NEUTRAL_FOLDER } from '../../lib/workspace/git';
import { ripgrep } from '../../lib/workspace/ripgrep';
import { currentWorkspace, withBus } from '../context';
import { Exit, print, printJson, type Style, warn, write } from '../terminal';

type Check = 'config' | 'bus' | 'key' | 'endpoint' | 'tool call' | 'context' | 'price' | 'git' | 'ripgrep' | 'sandbox';
type CheckStatus = 'ok' | 'note' | 'failed';
type Reporter = (check: Check, status: CheckStatus, message: string) => void;

const STYLES: Record<CheckStatus, Style> = { ok: 'green', note: 'yellow', failed: 'red' };
const WORKABLE_CONTEXT = 16_000;

/** A request that any model that can call tools answers with a call. The call is never run. */
const PROBE = {
  system: 'You are a coding agent. You act by calling tools.',
  tools: [
    {
      name: 'read_file',
      description: 'Reads a file.',
      input: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
    },
  ],
  messages: [{ role: 'user' as const, seq: 1, text: 'Read the file notes.txt.' }],
};

interface ModelSetup {
  model: string;
  /** Undefined for one of the editor's models. */
  endpoint: ResolvedEndpoint | undefined;
}

function checkConfig(chosen: string | undefined, report: Reporter): ModelSetup | undefined {
  const { home } = currentWorkspace();
  try {
    const config = readConfig(home);
    const model = chosen ?? config.model;
    if (!model) throw new LogosError('NoModel', `${NO_MODEL} "logos models" lists them.`);
    if (!ModelName.safeParse(model).success) throw new LogosError('NoModel', `Write "${model}" as ENDPOINT/MODEL.`);
    const name = splitModelName(model).endpoint;
    const endpoint = name === EDITOR ? undefined : resolveEndpoint(name, config.endpoints);
    report('config', 'ok', `The model is ${model}. Settings are read from ${configPath(home)}.`);
    return { model, endpoint };
  } catch (error) {
    report('config', 'failed', messageOf(error));
    return undefined;
  }
}

/** False if a request to the model cannot succeed. */
async function checkEndpoint({ peer }: Bus, { model, endpoint }: ModelSetup, report: Reporter): Promise<boolean> {
  if (!endpoint) {
    const isOpen = await peer.find(askEditorModel.name, { findTimeoutMs: 0 }).then(Boolean, () => false);
    if (isOpen) report('endpoint', 'ok', 'An editor window serves its models.');
    else report('endpoint', 'failed', `${model} is one of the editor's models. Open this folder in the editor.`);
    return isOpen;
  }
  const { name, baseUrl, keyNames } = endpoint;
  const reportKey = (): void =>
    report('key', 'ok', keyNames.length > 0 ? `There is a key for ${name}.` : `${name} is set up without a key.`);
  try {
    const models = await peer.request(listEndpointModels, { endpoint: name });
    const { id } = splitModelName(model);
    const lists = `${new URL(baseUrl).origin} answers, and`;
    reportKey();
    if (findModel(endpoint, models, id)) report('endpoint', 'ok', `${lists} serves ${id}.`);
    else report('endpoint', 'note', `${lists} does not list ${id}. "logos models ${name}" shows what it has.`);
    return true;
  } catch (error) {
    if (hasCode(error, 'NoKey', 'BadKey')) {
      const variable = keyNames[0] ? `set ${keyNames[0]}` : 'name its variable as "apiKeyEnv" in config.json';
      const advice = hasCode(error, 'BadKey') ? ` Enter a key with "Logos: Choose Model", or ${variable}.` : '';
      report('key', 'failed', messageOf(error) + advice);
      return false;
    }
    // Some servers keep no list, and answer requests all the same.
    const mayWork = hasCode(error, 'NoListing');
    report('endpoint', mayWork ? 'note' : 'failed', messageOf(error));
    return mayWork;
  }
}

/** A slip that a session would forgive is no fault of the set-up. */
function isUsable({ name, args }: ProposedCall): boolean {
  const tool = intendedTool(name, PROBE.tools);
  return tool !== undefined && ignoring(['InvalidArguments'], () => fitArguments(tool, args)) !== undefined;
}

async function checkToolCall({ peer }: Bus, { model }: ModelSetup, report: Reporter): Promise<void> {
  const answer = await peer.request(
    askModel,
    { model, effort: 'default', ...PROBE },
    { onProgress: ({ channel, text }) => channel === 'waiting' && text && warn(text) },
  );
  if (answer.type === 'failure') return report('tool call', 'failed', answer.message);
  const call = answer.parts.find((part) => part.type === 'call');
  const advice =
    'Choose a model that is trained to call tools, and turn on tool calls in its server (llama.cpp needs --jinja, vLLM --enable-auto-tool-choice).';
  if (!call) {
    const said = asSentence(replyText(answer.parts).slice(0, 120) || 'nothing');
    report('tool call', 'failed', `${model} called no tool, and said: ${said} ${advice}`);
  } else if (!isUsable(call)) {
    const written = call.malformed ?? `${call.name} ${JSON.stringify(call.args)}`;
    report('tool call', 'failed', `${model} made a wrong call: ${asSentence(written)} ${advice}`);
  } else report('tool call', 'ok', `${model} called read_file as it was asked to.`);
  reportLimits(answer, report);
}

function reportLimits({ contextWindow, usage }: ModelReply, report: Reporter): void {
  if (!contextWindow) {
    report('context', 'note', 'Its size is not known. Set "contextWindow" for the endpoint in config.json.');
  } else if (contextWindow < WORKABLE_CONTEXT) {
    report(
      'context',
      'note',
      `${contextWindow} tokens are few for real work. Raise it to 32768 or more in the server.`,
    );
  } else report('context', 'ok', `${contextWindow} tokens.`);
  if (usage.assumedCost !== undefined) {
    const advice = 'Set "prices" for the endpoint in config.json.';
    report('price', 'note', `It is not known, so the spending limit assumes that of a leading model. ${advice}`);
  }
}

async function checkGit(report: Reporter): Promise<void> {
  try {
    report('git', 'ok', asSentence(await git(NEUTRAL_FOLDER, ['--version'])));
  } catch (error) {
    const problem = hasCode(error, 'ENOENT') ? 'git is not on the PATH.' : asSentence(messageOf(error));
    report(
      'git',
      'failed',
      `${problem} Install it from https://git-scm.com, so that a command's changes can be undone.`,
    );
  }
}

async function checkRipgrep(report: Reporter): Promise<void> {
  try {
    await ripgrep({ root: __dirname, paths: [__filename], options: ['--files'], separator: '\0', take: () => true });
    report('ripgrep', 'ok', 'The copy that comes with Logos runs.');
  } catch (error) {
    report('ripgrep', 'failed', `${asSentence(messageOf(error))} Install Logos again, in the build for this system.`);
  }
}

/** For each system, a command that succeeds only if its sandbox really starts. */
const SANDBOXES: Partial<Record<NodeJS.Platform, { name: string; program: string; args: string[] }>> = {
  linux: { name: 'bubblewrap', program: 'bwrap', args: ['--ro-bind', '/', '/', '--unshare-all', 'true'] },
  darwin: { name: 'Seatbelt', program: '/usr/bin/sandbox-exec', args: ['-p', '(version 1)(allow default)', 'true'] },
};

async function sandboxSupport(): Promise<string> {
  const sandbox = SANDBOXES[process.platform];
  if (!sandbox) return 'This system has neither bubblewrap nor Seatbelt.';
  const { name, program, args } = sandbox;
  try {
    await promisify(execFile)(program, args, { timeout: 5000 });
    return `This system could have one: ${name} starts.`;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return `This system has none to offer: ${name} is not installed.`;
    const reason = messageOf(error).trim().split('\n').at(-1) ?? '';
    return `This system has none to offer: ${name} does not start. ${asSentence(reason)}`;
  }
}

async function doctor({ model, json }: { model?: string; json?: boolean }): Promise<void> {
  const findings: { check: Check; status: CheckStatus; message: string }[] = [];
  const report: Reporter = (check, status, message) => {
    findings.push({ check, status, message });
    if (status === 'failed') process.exitCode = Exit.failed;
    if (json) return;
    write(status.padEnd(8), STYLES[status]);
    print(check.padEnd(11) + message);
  };

  await checkGit(report);
  await checkRipgrep(report);
  const unconfined =
    'Logos has no sandbox. Commands run with your rights, so it asks before any that could change something, unless you have allowed it.';
  report('sandbox', 'note', `${unconfined} ${await sandboxSupport()}`);
  const setup = checkConfig(model, report);
  if (setup) {
    await withBus(async (bus) => {
      if (await checkEndpoint(bus, setup, report)) await checkToolCall(bus, setup, report);
    }).catch((error: unknown) => report('bus', 'failed', messageOf(error)));
  }
  if (json) printJson(findings);
}

export function doctorCommand(program: Command): void {
  program
    .command('doctor')
    .description('check the set-up, with one short request to the model, and say how to mend it')
    .option('--model <endpoint/model>', 'the model to check, if not the default one')
    .option('--json')
    .action(doctor);
}
