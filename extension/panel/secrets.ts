/** Masks secrets in text that leaves Logos: the keys that it knows, and whatever has the shape of one. */
import { maskValues } from '../../tools/lib/secrets/mask';

const MASK = '[masked]';
const SHORTEST_KEY = 6;

/** The first group of each stays, and the rest of the match is masked. */
const SHAPES = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|(?=\n`{3})|$)/g,
  /()\b(?:sk-|[sr]k_(?:live|test)_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza|A[KS]IA)[\w-]{16,}/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/g,
  /(\b(?:Bearer|Authorization:? Basic) )[\w+/=.~-]{8,}/gi,
  /(:\/\/[^\s:/@]{0,200}:)[^\s/@]{1,200}(?=@)/g,
  // A quoted value of any such name; and, as in a .env or YAML file, a bare one that is not code.
  /((?:secret|token|passw(?:or)?d|(?:api|access|private)[_-]?key)[\w-]{0,30}\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["'])[^"'\n]{4,}/gi,
  /((?:SECRET|TOKEN|PASSW(?:OR)?D|_KEY)[A-Z_]{0,30}=)[^\s"']{4,}/g,
  /((?:secret|token|passw(?:or)?d|(?:api|access|private)[_-]?key)[\w-]{0,30}[ \t]?[:=][ \t]?)[^\s"'(),;]{6,}$/gim,
];

export function maskSecrets(text: string, keys: string[]): string {
  const known = keys.filter(({ length }) => length >= SHORTEST_KEY);
  return SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), maskValues(text, known, MASK));
}
