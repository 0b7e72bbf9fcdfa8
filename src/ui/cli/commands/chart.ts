import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { MachineName } from "../../../contract/chart.ts";
import { chartOf, MACHINES } from "../../../inspect/chart.ts";
import { toMermaid } from "../../../inspect/mermaid.ts";
import { configOf } from "../../../inspect/xstate-config.ts";
import { DIST } from "../../../os/install.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson } from "../terminal.ts";

export default async function chart({
  argument,
  options: { format },
}: Invocation<{ format: string }>): Promise<undefined> {
  const name = argument as MachineName;
  if (format === "json") printJson(chartOf(name));
  else if (format === "xstate") printJson(configOf(MACHINES[name].root));
  // Laying a chart out takes a large library, so the build does it.
  else
    print(
      (format === "svg" ? readFileSync(join(DIST, "web", `${name}.svg`), "utf8") : toMermaid(chartOf(name))).trimEnd(),
    );
}
