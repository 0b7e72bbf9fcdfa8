// Puts the watchdog on any async iterator, such as an agent SDK's stream, and aborts it when its first token is late.

import { once } from "node:events";
import { runOf, watching, workerMachine, workerOptions } from "unwedge/worker";
import { createActor, toPromise } from "xstate";

/** Stands for an SDK whose model never answers. */
async function* query(signal) {
  yield { type: "session", id: "example" };
  await once(signal, "abort");
  console.log("The query was aborted.");
}

const machine = workerMachine.provide(watching(query));
const worker = createActor(machine, workerOptions({ budgets: { firstToken: "1s" } }));
await toPromise(worker.start());

const { outcome, reason } = runOf(worker.getSnapshot());
console.log(`${outcome}: ${reason}`);
