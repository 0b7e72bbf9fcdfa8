// A queue under a mixed load. The daemon's account is checked against the workers' own records.

import { setTimeout } from "node:timers/promises";
import { Sandbox, until } from "../support/sandbox.js";
import { audit } from "./audit.mjs";
import { killRepeatedly } from "./kills.mjs";
import { randomTask, seeded } from "./load.mjs";
import { receiveNotices } from "./receiver.mjs";

const SERVE = ["--concurrency", "10", "--tick", "300ms", "--backoff", "100ms"];
const MOST_WAITING = 5;

export async function queueChaos(kills, seed) {
  const receiver = await receiveNotices(seeded(seed + 5));
  const box = new Sandbox({ files: { "unwedge.yaml": `notify: [{ webhook: "${receiver.url}", on: [failed] }]` } });
  const load = seeded(seed + 1);
  const sent = [];
  const heard = [];

  /** Keeps the queue fed, and listens to the journal, for as long as this daemon answers. */
  async function work(daemon) {
    box.subscribe().then(
      ({ rows }) => heard.push(rows),
      () => {},
    );
    const send = async () => {
      const task = randomTask(load, sent.length);
      sent.push(task);
      await box.add(task.request);
      task.acknowledged = true;
    };
    for (; !daemon.signalCode; await setTimeout(25)) {
      if ((await box.api("/status")).queue.pending < MOST_WAITING) await Promise.allSettled([send(), send(), send()]);
    }
  }

  try {
    const beforeListening = await killRepeatedly(box, {
      kills,
      random: seeded(seed),
      serveFlags: SERVE,
      lifetime: (random) => setTimeout(random() ** 2 * 600),
      work,
      afterKill: (kill) => kill % 100 === 0 && console.log(`queue: ${kill} kills, ${sent.length} tasks`),
    });
    await box.serve(SERVE);
    await until(
      async () => {
        const { pending, claimed } = (await box.api("/status")).queue;
        return pending + claimed === 0;
      },
      "the queue to empty",
      120_000,
    );
    const { faults, lines, adoptions } = await audit(box, sent, heard.flat());
    receiver.recover();
    const failed = await failedTasks(box, sent);
    const unheard = () => failed.filter((id) => !receiver.taskIds.has(id));
    await until(() => unheard().length === 0, "the notices", 120_000).catch(() => {});
    faults["notices lost"] = unheard();
    const figures = `${sent.length} tasks, ${lines} lines, ${adoptions} adoptions, ${failed.length} notices`;
    return {
      heading: `queue, seed ${seed}: ${kills} kills (${beforeListening} before it listened), ${figures}`,
      faults,
    };
  } finally {
    receiver.close();
    await box.dispose();
  }
}

async function failedTasks(box, sent) {
  const failed = [];
  for (const { id } of sent) if ((await (await box.fetch(`/tasks/${id}`)).json()).status === "failed") failed.push(id);
  return failed;
}
