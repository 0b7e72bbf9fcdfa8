import { accessSync, constants, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../contract/refusal.ts";

export interface FolderTrouble {
  kind: "deleted" | "read-only";
  message: string;
}

/** The state folder. SQLite goes on writing to files that it has open, so it does not notice what befalls the folder. */
export class StateFolder {
  readonly #dir: string;
  readonly #database: string;
  readonly #inode: number;

  /** `database` is open, which keeps its inode from being used again. */
  constructor(dir: string, database: string) {
    this.#dir = dir;
    this.#database = database;
    this.#inode = statSync(database).ino;
  }

  trouble(): FolderTrouble | null {
    try {
      if (statSync(this.#database).ino !== this.#inode) return this.#deleted();
      for (const name of [".", "runs", "tasks"]) accessSync(join(this.#dir, name), constants.W_OK);
      return null;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return this.#deleted();
      const message = `The state folder ${this.#dir} is read-only (${codeOf(error)}). No run starts until it can be written.`;
      return { kind: "read-only", message };
    }
  }

  #deleted(): FolderTrouble {
    const advice = "Live runs go on, but no other starts. Once they have ended, `unwedge stop` and start again.";
    return { kind: "deleted", message: `The state folder ${this.#dir} has been deleted, or a part of it. ${advice}` };
  }
}
