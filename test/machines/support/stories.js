// Shorthand for the tests that each tell one story of a World.

import { onTestFinished } from "vitest";
import { says } from "./facts.js";
import { World } from "./world.js";

/** Unless `script` says otherwise, every attempt, check and hook succeeds after a second. */
export async function startWorld({ script = () => {}, ...options }) {
  const usual = ({ role }) => (role === "task" ? succeeds() : { exitMs: 1000 });
  const world = await World.start({ ...options, script: (run, world) => script(run, world) ?? usual(run) });
  onTestFinished(() => world.dispose());
  return world;
}

/** Tasks with the same request, each named by one of the letters. */
export function tasksOf(letters, request = {}) {
  return Object.fromEntries([...letters].map((id) => [id, request]));
}

export function succeeds(ms = 1000) {
  return {
    prints: [
      [ms / 2, says.text],
      [ms, says.result()],
    ],
    exitMs: ms,
  };
}

export function limited(resetAt) {
  return { prints: [[10, { type: "limit", resetAt }, says.result("rate-limit")]], exitMs: 10 };
}

/** For each task, why it failed, or else its status. */
export function endings(world) {
  return world.tasks.map(({ status, facts }) => (status === "failed" ? facts.ending.reason : status));
}

export function rolesOf(world, taskId) {
  return world.processesOf(taskId).map(({ run }) => run.role);
}

export const CANCEL = { type: "cancel", detail: "it was cancelled" };
