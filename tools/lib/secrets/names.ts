/** Which files look like secrets by their names. Reading one asks first, searches skip it, and no copy is made of it. */

const TEMPLATE = /\.(example|sample|template|dist|defaults|pub)$/;

const NAMES = [
  /^\.env($|[.-])|\.env$|^\.envrc$|^\.dev\.vars$/,
  /^id_(rsa|dsa|ecdsa|ed25519)/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)$/,
  /^([._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials|\.vault-token|\.dockercfg|kubeconfig)$/,
  /^\.(claude\.json|my\.cnf|s3cfg|\w+_history)$/,
  /^\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt))?$/,
  /^(client_secret|service[-_]account).*\.json$/,
];

const FOLDERS =
  /(^|\/)(\.ssh|\.aws|\.gnupg|\.kube|\.azure)(\/|$)|(^|\/)(\.docker\/config\.json|\.codex\/auth\.json|\.config\/gh\/hosts\.yml|\.gemini\/oauth_creds\.json)$/;

const plainly = (path: string): string => path.toLowerCase().replaceAll('\\', '/');

/** All that is in such a folder is a secret. In any other, such as `src/secrets`, each file goes by its own name. */
export const isSecretFolder = (path: string): boolean => FOLDERS.test(plainly(path));

export function looksSecret(path: string): boolean {
  const plain = plainly(path);
  const name = plain.slice(plain.lastIndexOf('/') + 1);
  return !TEMPLATE.test(name) && (FOLDERS.test(plain) || NAMES.some((pattern) => pattern.test(name)));
}
