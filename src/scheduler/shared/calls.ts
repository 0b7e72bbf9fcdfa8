// Carries an API call to the host that can answer it, and the answer back. Hosts need no way to reach each other.

import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { messageOf, Refusal } from "../../contract/refusal.ts";
import type { Engine } from "./engine.ts";
import { pack, unpack, unpackIfAny } from "./packed.ts";

const TIMEOUT_MS = 15_000;
const ANSWER_POLL_MS = 25;

export interface RemoteCall {
  name: string;
  request: object;
}

type Answer = { reply: unknown } | { refusal: Pick<Refusal, "status" | "message" | "field"> };

export async function callHost(engine: Engine, host: string, call: RemoteCall): Promise<unknown> {
  const queue = engine.queue<RemoteCall>(`calls.${host}`);
  const jobId = `c${randomUUID()}`;
  await engine.call(() => queue.add("call", pack(call), { jobId }));
  try {
    for (const began = Date.now(); Date.now() - began < TIMEOUT_MS; await setTimeout(ANSWER_POLL_MS)) {
      const answer = unpackIfAny<Answer>((await engine.call(() => queue.getJob(jobId)))?.returnvalue);
      if (!answer) continue;
      if ("reply" in answer) return answer.reply;
      throw new Refusal(answer.refusal.status, answer.refusal.message, answer.refusal.field);
    }
    throw new Refusal(
      503,
      `The host ${host} did not answer in time, and may or may not have acted. See \`unwedge status --all\`.`,
    );
  } finally {
    await engine.call(() => queue.remove(jobId)).catch(() => {});
  }
}

/** Starts to answer each call that waits for this host. */
export async function takeCalls(engine: Engine, host: string, handle: (call: RemoteCall) => Promise<unknown>) {
  for (;;) {
    const token = randomUUID();
    const job = await engine.call(() => engine.worker<RemoteCall>(`calls.${host}`).getNextJob(token, { block: false }));
    if (!job) return;
    // Its caller has been told that there was no answer, so it must not take effect now.
    const isLate = Date.now() - job.timestamp > TIMEOUT_MS;
    const answer = isLate ? Promise.reject(new Error("it came too late")) : handle(unpack(job.data));
    answer
      .then((reply): Answer => ({ reply }), refusalOf)
      .then((result) => engine.call(() => job.moveToCompleted(pack(result), token, false)))
      .catch(() => {});
  }
}

function refusalOf(error: unknown): Answer {
  const { status, field } = error instanceof Refusal ? error : { status: 500 as const, field: undefined };
  return { refusal: { status, message: messageOf(error), field } };
}
