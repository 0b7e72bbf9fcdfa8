// A plan that lands in parallel, through conflicts and slow filters, while a person works in the checkout.

import { setTimeout } from "node:timers/promises";
import { until } from "../support/sandbox.js";
import { auditRepository } from "./audit-repository.mjs";
import { killRepeatedly } from "./kills.mjs";
import { seeded } from "./load.mjs";
import { KINDS, planProject } from "./plan-project.mjs";
import { User } from "./user.mjs";

const SERVE = ["--tick", "300ms", "--backoff", "100ms"];
const MOST_STEPS = 120;
const LONGEST_LIFE_MS = 8000;

export async function planChaos(kills, seed) {
  const load = seeded(seed + 2);
  // More than can land between the kills. The loop is stopped once they are over.
  const items = Array.from({ length: kills + 6 }, (_, n) => `${KINDS[Math.floor(load() * KINDS.length)]}-${n}`);
  const { box, request } = planProject(items);
  const user = new User(box, seeded(seed + 3));

  /** Counted in the tasks' steps, so that work goes forward between kills even on a slow machine. */
  async function lifetime(random) {
    const [steps, intoStepMs] = [random() * MOST_STEPS, random() * 200];
    const { rows } = await box.subscribe();
    const taken = () => rows.filter((row) => row?.event === "step" && row.machine === "iteration").length;
    await until(() => taken() >= steps, "more steps", LONGEST_LIFE_MS).catch(() => {});
    await setTimeout(intoStepMs);
  }

  try {
    const first = await box.serve(SERVE);
    await box.api("/loop", request);
    await first.crash();
    const beforeListening = await killRepeatedly(box, {
      kills,
      random: seeded(seed + 4),
      serveFlags: SERVE,
      lifetime,
      work: async () => user.maybeAct(),
      afterKill: (kill) =>
        kill % 100 === 0 && console.log(`plan: ${kill} kills, ${box.recorded("begun").length} items begun`),
    });
    const landedUnderKills = box.git("show", "main:PLAN.md").split("[x]").length - 1;

    await box.serve(SERVE);
    const userCommits = await user.finish();
    await box.api("/loop/stop", { now: false });
    await until(async () => (await box.api("/report")).loop.stopped, "the loop to end", 120_000);
    await until(() => assertBegunHaveEnded(box), "the begun tasks to end", 120_000);

    const faults = await auditRepository(box, userCommits);
    const figures = [
      `${box.recorded("begun").length} items (${landedUnderKills} landed between kills)`,
      `${box.recorded("mended").length} conflicts and red merges mended`,
      `${userCommits.length} commits by the user`,
    ].join(", ");
    return {
      heading: `plan, seed ${seed}: ${kills} kills (${beforeListening} before it listened), ${figures}`,
      faults,
    };
  } finally {
    await box.dispose();
  }
}

async function assertBegunHaveEnded(box) {
  const { tasks, loop } = await box.api("/report");
  const open = tasks.filter(({ runs, endedAt }) => runs.length > 0 && !endedAt);
  if (open.length > 0) throw new Error(JSON.stringify({ stopped: loop.stopped, open }, null, 1));
  return true;
}
