import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { findProject } from "../../../os/project.ts";
import { Config } from "../../../settings/config.ts";
import { CONFIG_FILE } from "../../../settings/config-file.ts";
import { SCHEMA_FILE, TEMPLATE } from "../../../settings/template.ts";
import { EXIT } from "../exit.ts";
import { complain, say } from "../terminal.ts";

export default async function init(): Promise<number> {
  const { root } = findProject();
  const path = join(root, CONFIG_FILE);
  writeFileSync(
    join(root, SCHEMA_FILE),
    `${JSON.stringify(z.toJSONSchema(Config, { io: "input", target: "draft-7", reused: "ref" }), null, 2)}\n`,
  );
  if (existsSync(path)) {
    complain(`${path} exists already, and is left as it is. ${SCHEMA_FILE} is brought up to date.`);
    return EXIT.failed;
  }
  writeFileSync(path, TEMPLATE, { flag: "wx" });
  say(`Wrote ${path}, and ${SCHEMA_FILE} for editors.`);
  return 0;
}
