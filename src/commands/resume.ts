import { Refusal } from "../contract/refusal.ts";
import { intakeOf, isPaused } from "../machines/driver/observe.ts";
import { refreshedDefaults } from "../scheduler/jobs.ts";
import { refuseIfSecretsMissing } from "../secrets/missing.ts";
import { rulesOnResume } from "../settings/loop.ts";
import type { Command } from "./command.ts";
import { daemonIsStopping, sendOrRefuse, statusAfter } from "./command.ts";

/** Undoes a pause, or else goes on with a halted loop. So `pause` and `resume` never bring an old loop back to life. */
export const resume: Command<"resume"> = async (project, { body }) => {
  const { caller, env: extra } = body;
  const { driver, store, config, environments } = project;
  const snapshot = driver.getSnapshot();
  const { loop } = snapshot.context;
  if (intakeOf(snapshot) === "draining") throw daemonIsStopping();
  if (!loop || (isPaused(snapshot) && !body.loop) || !snapshot.matches({ running: { goal: "halted" } })) {
    driver.send({ type: "resume" });
    store.db.commit();
    return statusAfter(project);
  }
  refuseIfSecretsMissing(project, loop.request, body);
  await config.refresh();
  project.store.requireFolder();
  environments.keep(loop.id, { caller: caller?.env, extra });
  const defaults = refreshedDefaults(project, loop.defaults);
  const event = { type: "loop.resume", defaults, rules: rulesOnResume(loop, Date.now()) } as const;
  sendOrRefuse(driver, event, () => new Refusal(409, "The loop is no longer halted."));
  driver.send({ type: "resume" });
  store.db.commit();
  await environments.sync(loop.id);
  return statusAfter(project);
};

export const wake: Command<"wake"> = (project) => {
  project.driver.send({ type: "queued" });
  return statusAfter(project);
};
