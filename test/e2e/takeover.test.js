import { expect, test } from "vitest";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";

const SESSION = "it's $one";

/**
 * Puts a `claude` on PATH that records each start, and any other `claude` that is alive by then. The first managed
 * run ignores SIGTERM and never ends. The interactive one ends on `leave`.
 */
function withAgent(options) {
  const box = sandbox(options);
  box.program(
    "claude",
    `for pid in $(cat "$OUT/pids" 2>/dev/null); do
       case $(ps -o stat= -p $pid) in "" | *Z*) ;; *) echo $pid >> "$OUT/overlaps" ;; esac
     done
     echo $$ >> "$OUT/pids"
     if [ "$1" = --resume ]; then
       printf '%s\\n' "$PWD" "$@" > "$OUT/session"; echo person >> "$OUT/starts"; ${waitFor("leave")}; exit 7
     fi
     echo managed >> "$OUT/starts"
     ${emit(claude.init(SESSION), claude.text("Working"))}
     if mkdir "$OUT/first" 2>/dev/null; then trap '' TERM; echo edit > draft.txt; sleep 600; fi
     ${emit(claude.result())}`,
  );
  return box;
}

const TASK = { agent: "claude", prompt: "work", retries: 3, backoff: "1ms", budgets: { grace: "300ms" } };

/** Resolves once the person's session has begun. */
async function takeOver(box) {
  const { taskId } = await until(async () => (await box.api("/status")).workers.find((run) => run.sessionId));
  const exit = box.cli(["takeover", taskId]);
  await until(() => box.recorded("starts").includes("person"));
  return { taskId, exit };
}

test("it stops the run, resumes its session in its worktree, and holds the task until the person leaves", async () => {
  const box = withAgent({ git: true });
  await box.serve();
  await box.add({ ...TASK, workspace: "worktree" });
  const { taskId, exit } = await takeOver(box);
  const [cwd, ...args] = box.recorded("session");
  expect(args).toEqual(["--resume", SESSION]);
  expect(cwd).not.toBe(box.dir);
  expect((await box.exec("cat", [`${cwd}/draft.txt`])).stdout).toBe("edit");
  expect((await box.cli(["retry", taskId])).stderr).toContain("is taken over");
  expect((await box.cli(["takeover", taskId])).stderr).toContain("is taken over already");
  await box.api("/clean", {});
  expect((await box.exec("ls", [cwd])).stdout).toBe("draft.txt");

  box.signal("leave");
  expect(await exit).toMatchObject({ exitCode: 7, stderr: expect.stringContaining(`unwedge retry ${taskId}`) });
  expect(await box.ended(taskId)).toMatchObject({ status: "cancelled", runs: [{ detail: "a person took it over" }] });
  expect(box.recorded("starts")).toEqual(["managed", "person"]);
  await box.api(`/tasks/${taskId}/retry`, {});
  expect((await box.ended(taskId)).status).toBe("succeeded");
  expect(box.recorded("overlaps")).toEqual([]);
});

test("the hold outlasts the daemon and the command, and keeps other tasks out of the directory", async () => {
  const box = withAgent();
  const daemon = await box.serve(["--concurrency", "2"]);
  await box.add(TASK);
  const { taskId, exit } = await takeOver(box);
  exit.kill("SIGKILL");
  await daemon.crash();
  await box.serve(["--concurrency", "2"]);
  const next = await box.add(TASK);
  await until(async () => (await box.api(`/tasks/${next}`)).status === "running");
  expect((await box.cli(["retry", taskId])).stderr).toContain("is taken over");
  expect(await box.api(`/tasks/${next}`)).toMatchObject({ runs: [] });
  const unwanted = await box.add(TASK, { now: true });
  await box.api(`/tasks/${unwanted}/cancel`, {});
  expect(await box.ended(unwanted)).toMatchObject({ status: "cancelled", runs: [] });

  box.signal("leave");
  expect((await box.ended(next)).status).toBe("succeeded");
  expect(box.recorded("starts")).toEqual(["managed", "person", "managed"]);
  expect(box.recorded("overlaps")).toEqual([]);
});

test("a loop waits for the person, and then goes on", async () => {
  const box = withAgent({ git: true });
  await box.serve();
  const flags = ["--agent", "claude", "--grace", "300ms", "--retries", "3", "--max-iterations", "2"];
  const loop = box.json(["loop", ...flags, "work"]);
  const { exit } = await takeOver(box);
  expect(await box.json(["status"])).toMatchObject({ loop: { iteration: 1, phase: "paused" }, runs: { active: 0 } });

  box.signal("leave");
  await exit;
  expect(await loop).toMatchObject({ stopped: "max-iterations", iterations: 2 });
  expect(box.recorded("starts")).toEqual(["managed", "person", "managed"]);
  expect(box.recorded("overlaps")).toEqual([]);
});

test("it refuses, and stops nothing, for a plain command or beside another agent", async () => {
  const box = sandbox();
  await box.serve(["--concurrency", "3"]);
  const plain = await box.worker(await box.add("sleep 600"));
  const agent = () => box.add("sleep 600", { agent: "claude", workspace: "inplace" }).then((id) => box.worker(id));
  const [one, other] = await Promise.all([agent(), agent()]);
  const refusal = (text) => ({ exitCode: 1, stderr: expect.stringContaining(text) });
  expect(await box.cli(["takeover", plain.taskId])).toMatchObject(refusal("is a plain command"));
  expect(await box.cli(["takeover", one.taskId])).toMatchObject(refusal(`Run ${other.id} is writing in`));
  expect([plain, one, other].map(({ pid }) => alive(pid))).toEqual([true, true, true]);
});
