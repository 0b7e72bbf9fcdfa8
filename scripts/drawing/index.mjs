// Draws the statecharts from the machines' source, for the build and for docs/charts.

import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

export const CHARTS_DIR = fileURLToPath(new URL("../../docs/charts", import.meta.url));

/**
 * Resolves to each chart's file name and SVG. Laying a chart out takes seconds, so each SVG ends with a hash of its
 * machine's graph, and with `reuse` the file in docs/charts is used as long as that hash still matches.
 */
export function drawCharts({ reuse }) {
  return loadSource().then(({ MACHINES, chartOf, toSvg }) =>
    Promise.all(
      Object.keys(MACHINES).map(async (name) => {
        const chart = chartOf(name);
        const file = `${name}.svg`;
        const stamp = `<!-- graph ${createHash("sha256").update(JSON.stringify(chart)).digest("hex").slice(0, 16)} -->\n`;
        const known = reuse && existsSync(`${CHARTS_DIR}/${file}`) ? readFileSync(`${CHARTS_DIR}/${file}`, "utf8") : "";
        if (known.endsWith(stamp)) return { file, svg: known };
        const { default: Elk } = await import("elkjs/lib/elk.bundled.js");
        return { file, svg: `${await toSvg(chart, new Elk())}\n${stamp}` };
      }),
    ),
  );
}

async function loadSource() {
  const { outputFiles } = await build({
    stdin: {
      contents: 'export * from "./chart.ts"; export * from "../../scripts/drawing/svg.ts";',
      resolveDir: fileURLToPath(new URL("../../src/inspect", import.meta.url)),
    },
    bundle: true,
    format: "esm",
    external: ["node:*"],
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`);
}
