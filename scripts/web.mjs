// Builds the dashboard: its page, script, styles and statecharts.

import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { drawCharts } from "./drawing/index.mjs";

/** Resolves to esbuild's result, which lists what was bundled. */
export async function buildWeb(outdir) {
  const [result, charts] = await Promise.all([
    build({
      entryPoints: [
        "src/ui/web/index.html",
        "src/ui/web/icon.svg",
        "src/ui/web/main.tsx",
        "src/ui/web/styles/main.css",
      ],
      entryNames: "[name]",
      loader: { ".html": "copy", ".svg": "copy" },
      outdir,
      bundle: true,
      minify: true,
      format: "esm",
      target: "es2023",
      metafile: true,
      logLevel: "warning",
    }),
    drawCharts({ reuse: true }),
  ]);
  for (const { file, svg } of charts) writeFileSync(`${outdir}/${file}`, svg);
  return result;
}
