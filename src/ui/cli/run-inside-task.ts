// `run -- COMMAND` inside a task. The watchdog runs in this process, and the command stays one of that task's processes.
// So it needs no daemon, works in a sandbox, and leaves no task or notice of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { createActor, fromCallback, fromPromise, toPromise } from "xstate";
import { LineSplitter } from "../../agents/lines.ts";
import { needsLines, OutputParser } from "../../agents/parser.ts";
import type { ProcessSample } from "../../contract/run.ts";
import { SPAWNED } from "../../library/source.ts";
import { outputEvent, runOf, workerMachine, workerOptions } from "../../library/worker.ts";
import type { ExitReport, ProcessOrder, RunInput } from "../../machines/worker/effects.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { Tree } from "../../os/tree.ts";
import { sentenceOf } from "../format/run.ts";
import { attachmentOf } from "./attached.ts";
import { EXIT } from "./exit.ts";
import { complain, printJson } from "./terminal.ts";
import type { WorkCall } from "./work.ts";

/** Any other setting asks for what only a daemon does, such as a workspace or a retry. */
const SETTINGS_HERE = ["budgets", "progress", "ignore"];

export function runsInsideTask({ settings }: WorkCall): boolean {
  return Object.keys(settings).every((key) => SETTINGS_HERE.includes(key));
}

export async function runInsideTask(call: WorkCall): Promise<number> {
  const { argument: prompt, command = [], settings, options } = call;
  const { givesStdin, mergesOutput } = attachmentOf(call);
  const { input, clock } = workerOptions({ budgets: settings.budgets });
  const dialect = { like: null, progress: settings.progress, ignore: settings.ignore };
  const parser = new OutputParser(dialect);
  const child = spawn("/bin/sh", ["-c", `exec "$@"${mergesOutput ? " 2>&1" : ""}`, "unwedge", ...command], {
    detached: true,
    stdio: [givesStdin ? "inherit" : "pipe", "pipe", "pipe"],
  });
  child.stdin?.on("error", () => {}).end(prompt);
  const [exited, drained] = [once(child, "exit"), once(child, "close")];
  const tree = new Tree(input.spec.id);
  tree.includeGroup(child.pid ?? 0);

  const actors = {
    process: fromCallback<ProcessOrder, RunInput>(({ input: context, sendBack }) => {
      sendBack(SPAWNED);
      for (const pipe of ["stdout", "stderr"] as const) {
        const splitter = new LineSplitter();
        const eventsIn = (chunk: Buffer) =>
          needsLines(dialect)
            ? parser
                .parse(
                  splitter.push(chunk).map((line) => line ?? ""),
                  pipe,
                )
                .flat()
            : [{ type: "output" as const, bytes: chunk.length }];
        child[pipe]?.on("data", (chunk) => sendBack(outputEvent({ context }, eventsIn(chunk))));
        if (!options.json) child[pipe]?.pipe(process[pipe]);
      }
      void exited.then(() => sendBack({ type: "exit" }));
    }),
    diagnose: fromPromise<ProcessSample[], RunFacts>(async () => []),
    sweep: fromPromise<void, { run: RunFacts; signal: "SIGTERM" | "SIGKILL" }>(({ input, signal }) =>
      tree.end(input.signal, signal),
    ),
    collect: fromPromise<ExitReport, RunFacts>(async () => {
      const [code, signal] = await drained;
      const exitCode = code ?? 128 + constants.signals[signal as NodeJS.Signals];
      return { exitCode, exitedAt: null, guarded: null, warnings: [] };
    }),
  };
  const worker = createActor(workerMachine.provide({ actors }), {
    clock,
    input: { ...input, spec: { ...input.spec, dialect } },
  });
  const cancel = () => worker.send({ type: "stop", stop: { reason: "cancelled", detail: "it was cancelled" } });
  process.on("SIGINT", cancel).on("SIGTERM", cancel);
  await toPromise(worker.start());

  const run = runOf(worker.getSnapshot());
  const { outcome, reason, detail, exitCode } = run;
  const status = outcome === "succeeded" ? outcome : reason === "cancelled" ? reason : "failed";
  if (options.json) printJson({ status, reason, detail, runs: [run] });
  else if (outcome === "killed") complain(sentenceOf(run, Date.now()));
  if (outcome !== "killed") return exitCode ?? EXIT.failed;
  return reason === "cancelled" ? EXIT.interrupted : EXIT.wedged;
}
