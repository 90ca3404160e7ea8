/** The quick picks behind the composer's mode and effort. */
import * as vscode from 'vscode';
import { EFFORTS, MODES, type SettingLabel } from '../../tools/lib/display/settings';
import { Mode, type Settings } from '../../tools/lib/transcript/entries';
import { Effort } from '../../tools/lib/transcript/messages';

export const EFFORT_QUESTION = 'How hard should the model think?';

export function itemsFor<Value extends string>(
  values: Value[],
  names: Record<Value, SettingLabel>,
  current: Value | undefined,
): (vscode.QuickPickItem & { value: Value })[] {
  return values.map((value) => ({
    value,
    label: names[value].label,
    detail: names[value].detail,
    iconPath: new vscode.ThemeIcon(names[value].icon),
    description: value === current ? 'current' : undefined,
  }));
}

export async function pickSetting(setting: 'mode' | 'effort', current: Settings): Promise<Settings | undefined> {
  const { showQuickPick } = vscode.window;
  if (setting === 'mode') {
    const placeHolder = 'What may this session do without asking?';
    const mode = await showQuickPick(itemsFor(Mode.options, MODES, current.mode), { placeHolder });
    return mode && { mode: mode.value };
  }
  const effort = await showQuickPick(itemsFor(Effort.options, EFFORTS, current.effort), {
    placeHolder: EFFORT_QUESTION,
  });
  return effort && { effort: effort.value };
}
