// Judges a night by a fresh clone and the stand-in's log, and not by what the runner reports.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkScript, isDoable } from "./plan.mjs";

export async function score(box, items, saidDone) {
  const clone = join(box.base, "clone");
  box.git("clone", "-q", "--branch", "main", ".", clone);
  const read = (path) => (existsSync(join(clone, path)) ? readFileSync(join(clone, path), "utf8") : "");
  const isThere = ({ id, steps, fault }) =>
    isDoable({ fault }) &&
    (fault !== "stops-short" || existsSync(join(clone, `${id}-second-half.txt`))) &&
    read(`parts/${id}.txt`) === `${steps.map((_, step) => `step ${step}\n`).join("")}done\n` &&
    (fault !== "conflict" || read("registry.txt").split("\n").includes(id));
  const landed = items.filter(isThere).map(({ id }) => id);
  const log = box.recorded("calls").map((line) => JSON.parse(line));
  return {
    checks: box.recorded("checks").length,
    setups: box.recorded("setups").length,
    landed: landed.length,
    doable: items.filter(isDoable).length,
    green: (await box.exec("sh", ["-c", checkScript(0)], { cwd: clone })).exitCode === 0,
    falselyDone: saidDone.filter((id) => !landed.includes(id)).length,
    healthyKilled: countHealthyKilled(log),
    calls: log.filter(({ event }) => event === "call").length,
  };
}

/** A healthy turn was cut short if anything but its own ending or its own fault comes next for its process. */
function countHealthyKilled(log) {
  const nextOf = ({ pid }, index) => log.slice(index + 1).find((later) => later.pid === pid)?.event;
  return log.filter((line, index) => line.event === "working" && !["ended", "stuck"].includes(nextOf(line, index)))
    .length;
}
