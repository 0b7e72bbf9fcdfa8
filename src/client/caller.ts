import type { Caller } from "../contract/task.ts";

/** This process's directory and environment, which the work that it asks for gets in place of the daemon's. */
export function caller(): Caller {
  return { cwd: process.cwd(), env: process.env as Caller["env"] };
}
