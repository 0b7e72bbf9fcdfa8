import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Invocation } from "../invocation.ts";
import { print, say } from "../terminal.ts";

/** claude reads the first. codex, gemini, opencode and pi read the second. */
const SKILL_FOLDERS = [".claude/skills", ".agents/skills"];

/** Installs under the home folder, so that it serves every project and changes none. */
export default async function skill({ options }: Invocation<{ print?: boolean }>): Promise<undefined> {
  const text = readFileSync(new URL("SKILL.md", import.meta.url), "utf8");
  if (options.print) return void print(text.trimEnd());
  for (const skills of SKILL_FOLDERS) {
    const folder = join(homedir(), skills, "unwedge");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "SKILL.md"), text);
    say(`Wrote ${join(folder, "SKILL.md")}.`);
  }
}
