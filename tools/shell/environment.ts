/** The environment of a command: the person's own, changed so that nothing waits for a person who is not there. */
import type { Call } from '../../router/peer/call';
import { contextOf } from '../lib/calls/context';
import { canonicalEnvName } from '../lib/config/environment';

/** A caller that sends none gets that of whoever started the bus. */
export function environmentOf(call: Call): NodeJS.ProcessEnv {
  return contextOf(call, 'environment') ?? process.env;
}

/** Git runs its editor through `sh`, also on Windows, and puts the file's name after it. */
const unedited = (what: string): string => `echo "[There is no editor, so ${what}.]" >&2; :`;

/** Each of these outranks its program's config file, so removing the person's variable would not be enough. */
const NON_INTERACTIVE = {
  // Git goes on with the text that it proposes, as `rebase --continue` needs. It refuses an empty message by itself.
  GIT_EDITOR: unedited('the proposed message is left as it is. Use -m to give one'),
  GIT_SEQUENCE_EDITOR: unedited('the todo list is left as it is. Set GIT_SEQUENCE_EDITOR to change it'),
  // Other programs are told that the edit failed, so that they do not report success for nothing.
  EDITOR: 'false',
  VISUAL: 'false',
  GH_EDITOR: 'false',
  HGEDITOR: 'false',
  JJ_EDITOR: 'false',
  SVN_EDITOR: 'false',
  GIT_PAGER: 'cat',
  AWS_PAGER: '',
  ...(process.platform !== 'win32' && { PAGER: 'cat' }),
  // Credential helpers and ssh-agent still answer with what they have stored.
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  GH_PROMPT_DISABLED: '1',
  DEBIAN_FRONTEND: 'noninteractive',
  PIP_NO_INPUT: '1',
  TF_INPUT: '0',
};

/** Any other editor, pager or password dialog that the person has chosen, and the terminal that gpg would ask on. */
const INTERACTIVE = /(EDITOR|PAGER|ASKPASS|^GPG_TTY)$/;
/** With PowerShell 7's module path, Windows PowerShell cannot load its own cmdlets. Without any, it makes its own. */
const MODULE_PATH = 'PSMODULEPATH';

export function nonInteractive(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isKept = (name: string): boolean =>
    !(name in NON_INTERACTIVE || INTERACTIVE.test(name) || name === MODULE_PATH);
  const kept = Object.entries(env).filter(([name]) => isKept(canonicalEnvName(name)));
  return { ...Object.fromEntries(kept), ...NON_INTERACTIVE };
}
