// A task's environment is deleted when it ends. Only the names of its secrets are kept, to warn of their absence.

import { Refusal } from "../contract/refusal.ts";
import type { RetryRequest } from "../contract/task.ts";
import type { StoredRequest } from "../machines/task/job.ts";
import type { Services } from "../project/services.ts";
import type { Env } from "./environments.ts";
import { isSecretName } from "./secrets.ts";

export function secretNamesOf(env: Env | undefined): string[] | undefined {
  const names = Object.keys(env ?? {}).filter((name) => env?.[name] && isSecretName(name));
  return names.length > 0 ? names : undefined;
}

/** With `force: false`, refuses to start work again without a secret that it was first given. */
export function refuseIfSecretsMissing(
  { environments }: Pick<Services, "environments">,
  { secretNames = [] }: Pick<StoredRequest, "secretNames">,
  { caller, env: extra, force }: RetryRequest,
): void {
  const env = environments.merge({ caller: caller?.env, extra });
  const missing = force === false ? secretNames.filter((name) => !env[name]) : [];
  if (missing.length === 0) return;
  const advice = "Run the command in the shell that has it, or go on without";
  throw new Refusal(
    409,
    `This work was given ${missing.slice(0, 10).join(", ")}, which the daemon lacks. ${advice}.`,
    "env",
  );
}
