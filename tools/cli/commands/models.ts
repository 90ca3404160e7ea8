/** The command that lists the models of an endpoint. It asks the model client, which holds the keys and the proxy. */
import type { Command } from 'commander';
import { hasCode, LogosError, messageOf } from '../../../router/base/errors';
import type { Bus } from '../../lib/client/bus';
import { readConfig } from '../../lib/config/config';
import { EDITOR, endpointNames, splitModelName } from '../../lib/config/endpoints';
import { type ListedModel, listEndpointModels } from '../../lib/contracts/model';
import { describeModel } from '../../lib/models/listing';
import { withBus } from '../context';
import { Exit, print, printJson, printTable, warn } from '../terminal';

type ModelRow = ListedModel & { model: string };

async function rowsOf({ peer }: Bus, endpoint: string): Promise<ModelRow[]> {
  const models = await peer.request(listEndpointModels, { endpoint });
  return models.map((model) => ({ model: `${endpoint}/${model.id}`, ...model }));
}

/** A built-in endpoint that has no key or does not run is not in use, so that is no failure. */
async function rowsOfAll(bus: Bus): Promise<ModelRow[]> {
  const { endpoints, model = '' } = readConfig(bus.workspace.home);
  const lists = endpointNames(endpoints).map((name) =>
    rowsOf(bus, name).catch((error: unknown): ModelRow[] => {
      const isInUse = name in endpoints || name === splitModelName(model).endpoint;
      if (!isInUse && (hasCode(error, 'NoKey') || name === 'ollama')) return [];
      warn(`${name}: ${messageOf(error)}`);
      process.exitCode = Exit.failed;
      return [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

async function models(endpoint: string | undefined, { json }: { json?: boolean }): Promise<void> {
  if (endpoint === EDITOR) {
    throw new LogosError('Usage', 'Only the editor can list its own models. Run "Logos: Choose Model" there.');
  }
  const rows = await withBus((bus) => (endpoint ? rowsOf(bus, endpoint) : rowsOfAll(bus)));
  if (json) printJson(rows);
  else if (rows.length > 0) printTable(rows.map((row) => [row.model, describeModel(row)]));
  else if (endpoint) print(`${endpoint} lists no model that can call tools.`);
  else
    print(
      'No endpoint lists a model. Set a key such as ANTHROPIC_API_KEY, start Ollama, or add an endpoint to config.json.',
    );
}

export function modelsCommand(program: Command): void {
  program
    .command('models')
    .description('list the models of one endpoint, or of every endpoint that is set up')
    .argument('[endpoint]', 'such as anthropic or ollama')
    .option('--json')
    .action(models);
}
