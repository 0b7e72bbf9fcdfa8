// Builds dist/. Every library is bundled, except libsql, which loads a native module for the platform.
// What the source loads with `import()` goes into a chunk of its own, so a command loads only what it uses.
//
// The types of `unwedge/client` and `unwedge/worker` take longer, so only the `prepare` script adds them, before a pack or an install. They
// refer to zod's types, which is why package.json depends on zod although it is bundled too.

import { chmodSync, copyFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { licencesOf } from "./licences.mjs";
import { buildWeb } from "./web.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

/** Packages that bundled libraries use if they are installed, and work without. */
const OPTIONAL = ["@valkey/valkey-glide", "msgpackr-extract", "pg-native", "react-devtools-core"];

const FOR_NODE = {
  outdir: "dist",
  bundle: true,
  // Identifiers are not shortened, so that stack traces can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  conditions: ["module"],
  external: ["libsql", ...OPTIONAL],
  // Leaves out React's development build.
  define: { "process.env.NODE_ENV": '"production"' },
  // Bundled CommonJS libraries call `require` for Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
};

const results = await Promise.all([
  build({
    ...FOR_NODE,
    entryPoints: {
      unwedge: "src/ui/cli/unwedge.ts",
      detached: "src/daemon/detached.ts",
      guard: "src/daemon/guard.ts",
      closer: "src/daemon/closer.ts",
      client: "src/client/index.ts",
    },
    splitting: true,
  }),
  // A daemon loads this for each parse, so it shares no chunk, which an upgrade would remove.
  build({ ...FOR_NODE, entryPoints: ["src/plan/markdown-worker.ts"] }),
  // It must use the caller's own xstate.
  build({ ...FOR_NODE, entryPoints: ["src/library/worker.ts"], external: ["xstate"] }),
  buildWeb("dist/web"),
]);
copyFileSync("src/ui/cli/skill.md", "dist/SKILL.md");
chmodSync("dist/unwedge.js", 0o755);
writeFileSync("dist/THIRD-PARTY.txt", licencesOf(results));
