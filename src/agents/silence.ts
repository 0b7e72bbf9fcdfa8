import { basename } from "node:path";
import { BUILT_IN_AGENTS } from "./names.ts";
import { ADAPTERS } from "./registry.ts";

/** A warning for an agent's CLI given as a command, if the watchdog would misread it. */
export function silenceWarning([program = "", ...args]: string[], agent: string | undefined): string | null {
  const name = BUILT_IN_AGENTS.find((known) => known === basename(program));
  if (!name) return null;
  if (!ADAPTERS[name].streamingFlag.test(args.join(" "))) {
    return `Without a streaming output format, ${name} will look silent while it works, and may be killed as wedged. Use: unwedge run --agent ${name} "PROMPT"`;
  }
  return agent ? null : `Add --agent ${name}, or its pings and retry notices will pass for progress.`;
}
