import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createMachine } from "xstate";
import { CHARTS_DIR, drawCharts } from "../../scripts/drawing/index.mjs";
import { MACHINES as REAL } from "../../src/inspect/chart.ts";
import { ROOT, sandbox } from "../support/index.js";

const MACHINES = ["worker", "iteration", "loop"];

const valuesOf = (svg, attribute) => [...svg.matchAll(new RegExp(` ${attribute}="([^"]+)"`, "g"))].map(([, v]) => v);

test("the charts in docs/ are those of today's machines", async () => {
  const charts = await drawCharts({ reuse: false });
  const stale = charts.filter(({ file, svg }) => svg !== readFileSync(join(CHARTS_DIR, file), "utf8"));
  expect(charts).toHaveLength(MACHINES.length);
  expect(
    stale.map(({ file }) => file),
    "run `node scripts/charts.mjs`",
  ).toEqual([]);
});

test.each(MACHINES)("each format of the %s chart holds every state and transition", async (name) => {
  const box = sandbox();
  const print = async (format) => (await box.cli(["chart", name, "--format", format])).stdout;
  const [json, svg, mermaid] = await Promise.all(["json", "svg", "mermaid"].map(print));
  const { nodes, edges } = JSON.parse(json);
  const moves = edges.filter(({ target }) => target !== null);
  expect(moves.length).toBeGreaterThan(20);

  expect(valuesOf(svg, "data-state")).toEqual(expect.arrayContaining(nodes.map(({ id }) => id)));
  expect(new Set(valuesOf(svg, "data-edges").flatMap((ids) => ids.split(" ")))).toEqual(
    new Set(moves.map(({ id }) => id)),
  );
  expect(new Set(valuesOf(svg, "data-timer"))).toEqual(
    new Set(edges.filter(({ delay }) => delay).map(({ source }) => source)),
  );
  expect(svg).not.toMatch(/NaN|undefined|<style| style=/);

  expect(mermaid.match(/^ *state "/gm)).toHaveLength(nodes.length);
  expect(mermaid.match(/^ {2}\w+ --> \w+/gm)).toHaveLength(moves.length);
});

test("the daemon serves the same graph, and the page's files to anyone", async () => {
  const box = sandbox();
  await box.serve();
  const { stdout } = await box.cli(["chart", "worker", "--format", "json"]);
  expect(await box.api("/machines/worker")).toEqual(JSON.parse(stdout));
  for (const path of ["/", "/assets/main.js", "/assets/main.css", "/assets/worker.svg"]) {
    const response = await fetch(box.address.url + path);
    expect(response.status, path).toBe(200);
    expect(response.headers.get("content-security-policy")).toContain("default-src 'none'");
  }
  expect((await fetch(`${box.address.url}/assets/missing.js`)).status).toBe(404);
});

test("the page's libraries are credited", () => {
  const credits = readFileSync(join(ROOT, "dist/THIRD-PARTY.txt"), "utf8");
  for (const name of ["preact", "anser"]) expect(credits).toMatch(new RegExp(`^${name} \\d`, "m"));
});

test.each(MACHINES)("--format xstate of %s makes a machine with the same states and transitions", async (name) => {
  const shapeOf = (node) => ({
    targets: [...node.transitions.values(), node.always ?? []]
      .flat()
      .map(({ target }) => String(target?.[0]?.id))
      .sort(),
    states: Object.fromEntries(Object.entries(node.states).map(([key, child]) => [key, shapeOf(child)])),
  });
  const { stdout } = await sandbox().cli(["chart", name, "--format", "xstate"]);
  expect(shapeOf(createMachine(JSON.parse(stdout)).root)).toEqual(shapeOf(REAL[name].root));
});
