// Draws the statecharts from the machines' source, for the build and for docs/charts.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const CACHE_DIR = fileURLToPath(new URL("../../node_modules/.cache/chart-levels", import.meta.url));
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

/** Resolves to each machine's levels, as a file of JSON: an SVG for each state that has children, by its id. They are cached. */
export async function drawLevels() {
  const { MACHINES, chartOf, levelOf, toSvg } = await loadSource();
  const source = readdirSync(HERE).map((file) => readFileSync(`${HERE}/${file}`, "utf8"));
  mkdirSync(CACHE_DIR, { recursive: true });
  const files = [];
  for (const name of Object.keys(MACHINES)) {
    const chart = chartOf(name);
    const cached = `${CACHE_DIR}/${createHash("sha256")
      .update(JSON.stringify(chart) + source)
      .digest("hex")}`;
    if (!existsSync(cached)) {
      const { default: Elk } = await import("elkjs/lib/elk.bundled.js");
      const elk = new Elk();
      const groups = chart.nodes.filter(({ id }) => chart.nodes.some(({ parent }) => parent === id));
      const levels = { "": await toSvg(levelOf(chart, ""), elk) };
      for (const { id, key, type } of groups) levels[id] = await toSvg(levelOf(chart, id), elk, { key, type });
      writeFileSync(cached, JSON.stringify(levels));
    }
    files.push({ file: `${name}.json`, text: readFileSync(cached, "utf8") });
  }
  return files;
}

async function loadSource() {
  const { outputFiles } = await build({
    stdin: {
      contents:
        'export * from "./chart.ts"; export * from "../../scripts/drawing/svg.ts"; export * from "../../scripts/drawing/levels.ts";',
      resolveDir: fileURLToPath(new URL("../../src/inspect", import.meta.url)),
    },
    bundle: true,
    format: "esm",
    external: ["node:*"],
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`);
}
