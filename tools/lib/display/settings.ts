/** The words for a session's mode and effort, in the composer and in its pickers. */
import type { Mode } from '../transcript/entries';
import type { Effort } from '../transcript/messages';

export interface SettingLabel {
  label: string;
  icon: string;
  detail: string;
}

export const MODES: Record<Mode, SettingLabel> = {
  plan: { label: 'Plan', icon: 'checklist', detail: 'Only reads. It cannot edit files or run commands.' },
  ask: { label: 'Ask before edits', icon: 'question', detail: 'Asks before each edit and each command.' },
  default: { label: 'Default', icon: 'shield', detail: 'Edits files, which can be undone, and asks before commands.' },
  auto: { label: 'Approve all', icon: 'warning', detail: 'Edits files and runs commands without asking.' },
};

export const EFFORTS: Record<Effort, SettingLabel> = {
  default: { label: 'Default effort', icon: 'lightbulb', detail: 'The provider decides how long the model thinks.' },
  low: { label: 'Low effort', icon: 'lightbulb', detail: 'Answers soonest, and costs least.' },
  medium: { label: 'Medium effort', icon: 'lightbulb', detail: 'Thinks briefly before it acts.' },
  high: { label: 'High effort', icon: 'lightbulb', detail: 'Thinks longest, for hard problems.' },
};
