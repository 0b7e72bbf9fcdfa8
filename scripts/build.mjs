// Builds dist/. Libraries on the paths that must start fast are bundled; the others are loaded from node_modules.

import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildWeb } from "./web.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const BUNDLED = ["commander", "execa", "pino", "ws", "xstate", "zod"];
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const program = await build({
  entryPoints: ["src/ui/cli/unwedge.ts", "src/daemon/detached.ts", "src/daemon/guard.ts"],
  entryNames: "[name]",
  outdir: "dist",
  bundle: true,
  splitting: true,
  // Less to parse and to keep in memory. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  conditions: ["module"],
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});
chmodSync("dist/unwedge.js", 0o755);

const page = await buildWeb("dist/web");

writeFileSync("dist/THIRD-PARTY.txt", licences([program, page]));

function licences(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const texts = [...packages].sort().map((dir) => {
    const { name, version, license } = JSON.parse(readFileSync(`${dir}/package.json`, "utf8"));
    const file = readdirSync(dir).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(`${dir}/${file}`, "utf8") : ""}`;
  });
  return texts.join(`\n${"-".repeat(80)}\n`);
}
