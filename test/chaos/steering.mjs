// Live agents that keep asking for permission, while a person answers them and sends them messages.

import { setTimeout } from "node:timers/promises";
import { installLiveAgent, messagesHeard } from "../support/live.js";
import { Sandbox, until } from "../support/sandbox.js";
import { killRepeatedly } from "./kills.mjs";
import { seeded } from "./load.mjs";

const SERVE = ["--concurrency", "3", "--tick", "300ms"];
const AT_ONCE = 3;
const CALLS = [1, 2, 3, 4];

export async function steeringChaos(kills, seed) {
  const box = installLiveAgent(new Sandbox());
  const messages = new Map();
  let tasks = 0;

  function addTask() {
    const id = `task-${++tasks}`;
    const prompt = CALLS.map((call) => `ask echo ${id}/${call} >>"$OUT/allowed"`).join("\n");
    return box.add({ id, agent: "claude", prompt, ask: "1h", retries: 0 });
  }

  /** A message that is not acknowledged is sent again under the same id, as a careful client would. */
  async function steer({ id: runId, taskId, requests: [request] }) {
    const id = `${taskId}-${request.id}`;
    if (!messages.get(id)?.acknowledged) {
      messages.set(id, { acknowledged: false });
      await box.api(`/tasks/${taskId}/messages`, { id, text: `<${id}>` });
      messages.set(id, { acknowledged: true });
    }
    await box.api(`/runs/${runId}/requests/${request.id}`, { answer: "allow" });
    messages.set(id, { acknowledged: true, answered: (messages.get(id).answered ?? 0) + 1 });
  }

  /** Most kills fall just after a message is sent, while it or its answer is on the way. */
  async function lifetime(random) {
    const before = messages.size;
    for (let waited = 0; messages.size === before && waited < 3000; waited += 5) await setTimeout(5);
    await setTimeout(random() ** 2 * 300);
  }

  /** Resolves to how many tasks have yet to end. */
  async function steerAll() {
    const { workers, queue } = await box.api("/status");
    await Promise.allSettled(workers.filter(({ requests }) => requests.length > 0).map(steer));
    return queue.pending + queue.claimed;
  }

  try {
    const beforeListening = await killRepeatedly(box, {
      kills,
      random: seeded(seed + 5),
      serveFlags: SERVE,
      lifetime,
      async work(daemon) {
        for (; !daemon.signalCode; await setTimeout(25)) if ((await steerAll()) < AT_ONCE) await addTask();
      },
      afterKill: (kill) => kill % 100 === 0 && console.log(`steering: ${kill} kills, ${messages.size} messages`),
    });
    const sentUnderKills = messages.size;
    await box.serve(SERVE);
    await until(async () => (await steerAll()) === 0, "the tasks to end", 120_000);

    const figures = `${tasks} tasks, ${messages.size} messages and as many answers (${sentUnderKills} between kills)`;
    return {
      heading: `steering, seed ${seed}: ${kills} kills (${beforeListening} before it listened), ${figures}`,
      faults: await audit(box, messages),
    };
  } finally {
    await box.dispose();
  }
}

/** Compares what was sent with what the agents wrote down. */
async function audit(box, messages) {
  const { tasks } = await box.api("/tasks?limit=1000");
  const heard = messagesHeard(box).flatMap(({ text }) => text.match(/(?<=<)task-[^>]+/g) ?? []);
  const lines = box.recorded("heard").map((line) => JSON.parse(line));
  const answers = lines.flatMap(({ type, pid, response }) =>
    type === "control_response" ? [`${pid}/${response.request_id}`] : [],
  );
  const allowed = box.recorded("allowed");
  const doubled = (list) => list.filter((each, at) => list.indexOf(each) !== at);
  return {
    "messages lost": [...messages.keys()].filter((id) => !heard.includes(id)),
    "messages doubled": doubled(heard),
    "answers lost": [
      ...tasks.flatMap(({ id }) => CALLS.map((call) => `${id}/${call}`)).filter((call) => !allowed.includes(call)),
      ...[...messages].flatMap(([id, { answered }]) => (answered > 1 ? [`${id} was asked again`] : [])),
    ],
    "answers doubled": doubled(answers),
    "tasks that did not succeed in one run": tasks
      .filter(({ status, runs }) => status !== "succeeded" || runs.length !== 1)
      .map(({ id, status, detail }) => `${id} ${status}: ${detail}`),
    "processes left": box.processes(true),
  };
}
