// Builds the dashboard: its page, script, styles and statecharts.

import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { drawCharts, drawLevels } from "./drawing/index.mjs";

/** Resolves to esbuild's result, which lists what was bundled. */
export async function buildWeb(outdir) {
  const [result, charts, levels] = await Promise.all([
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
    drawLevels(),
  ]);
  // zod tries `new Function`, which the page's security policy forbids.
  if (Object.keys(result.metafile.inputs).some((file) => file.includes("node_modules/zod/"))) {
    throw new Error("The dashboard imports a schema. Import only types from the files of src/contract that use zod.");
  }
  for (const { file, svg } of charts) writeFileSync(`${outdir}/${file}`, svg);
  for (const { file, text } of levels) writeFileSync(`${outdir}/${file}`, text);
  return result;
}
