// The environment of a process in a workspace: its ports, and no path that leads back into the user's checkout.

import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { isWithin, realPath } from "../git/paths.ts";
import type { Env } from "../secrets/environments.ts";
import { editableFolders, environmentsNamedBy } from "./editable-installs.ts";

export interface Place {
  /** The root of the user's checkout. */
  checkout: string;
  /** The root of the workspace. */
  root: string;
  cwd: string;
  /** The first of the workspace's ports. */
  port: number;
  /** The shell command that is to run there, if it is one. */
  command?: string;
}

/** Each holds a path or a list of paths. */
const PATH_VARIABLES = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "UV_PROJECT_ENVIRONMENT"];

/** It looks at what the setup has made, so call it for each process. */
export function workspaceEnv(given: Env, place: Place): Env {
  const moved = (path: string) => inWorkspace(path, place, given.HOME);
  const env: Env = { ...given, PORT: String(place.port), UNWEDGE_PORT: String(place.port) };
  for (const name of PATH_VARIABLES) if (env[name]) env[name] = env[name].split(delimiter).map(moved).join(delimiter);
  if (env.VIRTUAL_ENV) Object.assign(env, withOwnVirtualEnv(env, env.VIRTUAL_ENV, place));

  // An environment that is elsewhere, or was copied in, may have the checkout installed in it. PYTHONPATH comes before that.
  const copied = [".venv", "venv"].flatMap((name) => [join(place.cwd, name), join(place.root, name)]);
  const named = environmentsNamedBy(place.command ?? "", place.cwd, given.HOME);
  const sources = editableFolders(env, [...copied, ...named]).flatMap((folder) =>
    moved(folder) === folder ? [] : moved(folder),
  );
  if (sources.length > 0) env.PYTHONPATH = [env.PYTHONPATH || [], sources].flat().join(delimiter);
  return env;
}

/** The workspace's counterpart of a path in the checkout. Any other path stays as it is. */
function inWorkspace(path: string, place: Place, home: string | undefined): string {
  if (!isAbsolute(path)) return path;
  const [checkout, root, real] = [realPath(place.checkout), realPath(place.root), realPath(path)];
  if (!isWithin(real, checkout) || isWithin(real, root)) return path;
  const counterpart = join(place.root, relative(checkout, real));
  // In a repository of dotfiles, all of the user's programs lie within the checkout.
  const holdsHome = home !== undefined && isWithin(realPath(home), checkout);
  return holdsHome && !existsSync(counterpart) ? path : counterpart;
}

/** A virtual environment that the setup made takes the place of the user's. One that does not exist is not active. */
function withOwnVirtualEnv({ PATH }: Env, active: string, { root, cwd }: Place): Env {
  const folders = isWithin(active, root) ? [active] : [];
  for (let dir = cwd; isWithin(dir, root); dir = dirname(dir)) folders.push(join(dir, ".venv"));
  const own = folders.find((folder) => existsSync(join(folder, "pyvenv.cfg")));
  if (!own) return { VIRTUAL_ENV: isWithin(active, root) ? undefined : active };
  const others = (PATH?.split(delimiter) ?? []).filter((folder) => folder !== join(active, "bin"));
  return { VIRTUAL_ENV: own, PATH: [join(own, "bin"), ...others].join(delimiter) };
}
