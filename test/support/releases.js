// Earlier releases, built from this repository's history.

import { existsSync, mkdirSync, mkdtempSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "./sandbox.js";

export const [FIRST, SECOND] = ["f87e13a", "ea198b8"];

const folderOf = (release) => join(ROOT, ".tools", `release-${release}`);

export const commandOf = (release) => join(folderOf(release), "dist/unwedge.js");

export async function build(release) {
  if (existsSync(folderOf(release))) return;
  mkdirSync(join(ROOT, ".tools"), { recursive: true });
  const dir = mkdtempSync(`${folderOf(release)}-`);
  const paths = ["package.json", "tsconfig.json", "src", "scripts", "docs"];
  await execa("git", ["archive", "--output", join(dir, "source.tar"), release, ...paths], { cwd: ROOT });
  await execa("tar", ["-xf", "source.tar"], { cwd: dir });
  symlinkSync("../../node_modules", join(dir, "node_modules"));
  await execa(process.execPath, ["scripts/build.mjs"], { cwd: dir });
  renameSync(dir, folderOf(release));
}
