// Reads the secrets in `.env` files.

import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { parse } from "dotenv";
import { secretValues } from "./secrets.ts";

const ENV_FILE = /^(\.env([.-].+)?|.+\.env|\.envrc|\.dev\.vars(\..+)?)$/;
/** The `.env` files in these are the examples of other people's packages. */
const INSTALLED = ["node_modules", "site-packages"];

export function isEnvFile(path: string): boolean {
  return ENV_FILE.test(basename(path));
}

/** The secret values of the `.env` files that are among these paths, or within them. */
export async function secretsInEnvFiles(paths: string[]): Promise<string[]> {
  const values: string[] = [];
  for (const path of paths) {
    const stats = await stat(path).catch(() => null);
    if (stats?.isFile() && isEnvFile(path)) values.push(...secretValues(parse(await readFile(path))));
    if (!stats?.isDirectory() || INSTALLED.includes(basename(path))) continue;
    const entries = await readdir(path, { withFileTypes: true });
    const within = entries.filter((entry) => entry.isDirectory() || (entry.isFile() && isEnvFile(entry.name)));
    values.push(...(await secretsInEnvFiles(within.map(({ name }) => join(path, name)))));
  }
  return values;
}
