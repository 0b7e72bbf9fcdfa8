import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { LIMITS } from "../contract/limits.ts";
import { messageOf } from "../contract/refusal.ts";
import { readUserFile } from "../os/files.ts";
import type { Config } from "./config.ts";
import { parseConfig } from "./parse.ts";

export const CONFIG_FILE = "unwedge.yaml";

export function heartbeatPath(root: string, config: Config): string {
  return resolve(root, config.heartbeatFile ?? ".selfbuild/heartbeat.json");
}

/** A project's `unwedge.yaml`, read again whenever it has changed. */
export class ConfigFile {
  readonly #path: string;
  #stamp: string | null = null;
  /** The last content that was valid. It goes on holding while the file is broken. */
  current: Config = {};
  /** What is wrong with the file, as of the last `refresh`. */
  problem: string | null = null;

  constructor(root: string) {
    this.#path = join(root, CONFIG_FILE);
  }

  /** Throws a refusal that gives line and column. */
  async refresh(): Promise<Config> {
    const stat = statSync(this.#path, { throwIfNoEntry: false });
    const stamp = stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
    if (stamp === this.#stamp) return this.current;
    try {
      // A sandbox keeps an empty folder in place of a missing file.
      const isPlaceholder = stat?.isDirectory() && readdirSync(this.#path).length === 0;
      const text = stat && !isPlaceholder && (await readUserFile(this.#path, LIMITS.configBytes));
      this.current = text ? parseConfig(text, CONFIG_FILE) : {};
    } catch (error) {
      this.problem = messageOf(error);
      throw error;
    }
    this.#stamp = stamp;
    this.problem = null;
    this.onChange(this.current);
    return this.current;
  }

  /** Called with each new valid content. */
  onChange: (config: Config) => void = () => {};
}
