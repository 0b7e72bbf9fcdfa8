import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { LIMITS } from "../contract/limits.ts";
import { readUserFile } from "../os/files.ts";
import type { Config } from "./config.ts";

export const CONFIG_FILE = "unwedge.yaml";

export function heartbeatPath(root: string, config: Config): string {
  return resolve(root, config.heartbeatFile ?? ".selfbuild/heartbeat.json");
}

/** A project's `unwedge.yaml`, read again whenever it has changed. */
export class ConfigFile {
  readonly #path: string;
  #stamp = "";
  /** The last content that was valid. Work that is under way goes on with it while the file is broken. */
  current: Config = {};

  constructor(root: string) {
    this.#path = join(root, CONFIG_FILE);
  }

  /** Throws a refusal that gives line and column. */
  async refresh(): Promise<Config> {
    const stat = statSync(this.#path, { throwIfNoEntry: false });
    const stamp = stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
    if (stamp === this.#stamp) return this.current;
    const text = stat && readUserFile(this.#path, LIMITS.configBytes);
    this.current = text ? (await import("./parse.ts")).parseConfig(text, CONFIG_FILE) : {};
    this.#stamp = stamp;
    return this.current;
  }
}
