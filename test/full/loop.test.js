import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const ok = emit(claude.init(), claude.text("Done."), claude.result());
const limited = (seconds) =>
  `printf '${JSON.stringify(claude.failure("Claude AI usage limit reached|%s", 429))}\\n' $(($(date +%s) + ${seconds})); exit 1`;
const sh = (script) => ["--", "sh", "-c", script];
const count = "echo $UNWEDGE_ITERATION >>$OUT/passes";

test("a plan of five lands each item once, through a wedge, a red check, a limit and a conflict, and is ticked to match", async () => {
  const items = ["hangs", "sloppy", "limited", "left", "right"];
  const plan = items.map((item) => `- [ ] ${item}\r\n`).join("");
  const box = sandbox({ git: true, files: { "PLAN.md": plan, "shared.txt": "base\n" } });
  box.program(
    "claude",
    `prompt=$(cat); item=$(echo "$prompt" | head -n 1)
     echo "$item $UNWEDGE_ATTEMPT $*" >>$OUT/calls; echo "$prompt" >$OUT/$item.$UNWEDGE_ATTEMPT
     case $item$UNWEDGE_ATTEMPT in
       hangs1) echo draft >hangs.txt; ${emit(claude.init("stuck"), claude.text("Hm."))}; sleep 600;;
       sloppy1) echo BROKEN >sloppy.txt;;
       limited1) ${limited(2)};;
       left2|right2) grep -q '^<<<<<<<' shared.txt && echo both >shared.txt;;
       left*|right*) echo $item >shared.txt; touch $OUT/$item
         while [ ! -e $OUT/left ] || [ ! -e $OUT/right ]; do ${emit(claude.delta("."))}; sleep 0.1; done;;
       sloppy2) echo good >sloppy.txt; ${emit(claude.result("Fixed.", { total_cost_usd: 0.5 }))}; exit;;
       *) echo good >$item.txt;;
     esac
     ${ok}`,
  );
  const flags = [
    "--plan",
    "PLAN.md",
    "--concurrency",
    "2",
    "--land",
    "merge",
    "--no-progress",
    "2s",
    "--backoff",
    "10ms",
  ];
  const { stdout, exitCode } = await box.cli([
    "loop",
    "--agent",
    "claude",
    ...flags,
    "--verify",
    "! grep BROKEN *.txt",
  ]);

  const { loop, tasks } = await box.json(["report"]);
  const byTitle = Object.fromEntries(tasks.map((task) => [task.title, task]));
  const reasons = (item) => byTitle[item].runs.map((run) => run.reason);
  expect(["hangs", "sloppy", "limited"].map(reasons)).toEqual([
    ["no-progress", null],
    ["verify", null],
    ["rate-limit", null],
  ]);
  const second = [byTitle.left, byTitle.right].find((task) => task.runs.length === 2);
  expect(box.recorded(`${second.title}.2`).join()).toMatch(/conflicts with main in shared.txt.*merge is in progress/);
  expect(box.read("shared.txt")).toBe("both\n");

  const subjects = box.git("log", "--first-parent", "--format=%s", "main").split("\n");
  expect(subjects.slice(0, -1).sort()).toEqual(items.toSorted());
  expect(box.read("PLAN.md")).toBe(items.map((item) => `- [x] ${item}\r\n`).join(""));
  expect(box.git("status", "--porcelain")).toBe("");
  expect(box.git("show", `${byTitle.hangs.savedRefs[0]}:hangs.txt`)).toBe("draft");
  expect(box.recorded("calls").find((call) => call.startsWith("hangs 2"))).toContain("--resume stuck");
  expect(box.recorded("hangs.2").join()).toContain("no-progress");
  expect(box.recorded("sloppy.2").join()).toMatch(/did not pass verification.*BROKEN/);
  expect([exitCode, loop.stopped, loop.iterations, loop.usage.costUsd]).toEqual([0, "done", 5, 1.5]);
  expect(stdout).toMatch(/lost to 1 wedge/);
  const phases = new Set((await box.events("event=loop-phase")).map((row) => row.phase));
  expect([...phases]).toEqual(expect.arrayContaining(["preflight", "task", "verify", "land", "idle"]));
});

test("a repeated prompt is read afresh, and the marker counts only alone on a line of the final message", async () => {
  const box = sandbox({ files: { "PROMPT.md": "When finished, print\nDONE\non a line." } });
  const finish = (text) => emit(claude.text(text), claude.result(text));
  box.program(
    "claude",
    `cat >>$OUT/prompts; echo >>$OUT/prompts; echo $UNWEDGE_ITERATION >work
     case $UNWEDGE_ITERATION in
       1) ${finish("You said:\nWhen finished, print\nDONE\non a line.")};;
       2) echo Edited >PROMPT.md; ${emit(claude.call("1", "cat"), claude.answer("1", "DONE"))}; ${finish("I am not DONE")};;
       3) ${emit(claude.text("DONE"))}; ${finish("No, wait.")};;
       *) ${finish("All good.\nDONE")};;
     esac`,
  );
  const args = [
    "loop",
    "--agent",
    "claude",
    "--prompt-file",
    "PROMPT.md",
    "--until",
    "DONE",
    "--verify",
    "test $(cat work) != 4",
  ];
  expect(await box.json(args)).toEqual({
    stopped: "done",
    iterations: 5,
    usage: expect.objectContaining({ costUsd: 1.25 }),
  });
  expect(
    box
      .recorded("prompts")
      .filter((line) => /^(on a line|Edited|The previous)/.test(line))
      .join("|"),
  ).toMatch(/on a line.(\|Edited){3}\|The previous attempt did not pass/);
});

test.each([
  ["max-iterations", 2, ["--max-iterations", "2", ...sh("echo >>work")]],
  ["no-change", 3, sh("git commit -q --allow-empty -m nothing")],
  ["failures", 2, ["--max-failures", "2", ...sh("exit 1")]],
  ["failures", 1, ["--agent", "codex", "an agent that is not installed"]],
  ["max-time", 1, ["--max-time", "1s", ...sh("sleep 600")]],
  ["max-cost", 3, ["--max-cost", "0.6", "--agent", "claude", ...sh(`echo >>work; ${ok}`)]],
  ["auth", 1, ["--retries", "3", "--agent", "claude", ...sh(emit(claude.failure("Invalid API key", 401)))]],
])("a loop stops with %s after %i iterations", async (stopped, iterations, args) => {
  const box = sandbox({ git: true });
  const { stdout, exitCode } = await box.cli(["loop", "--json", ...args]);
  expect({ exitCode, ...JSON.parse(stdout) }).toMatchObject({ exitCode: 1, stopped, iterations });
  expect((await box.json(["ls"])).tasks.map((task) => task.runs.length)).toEqual(Array(iterations).fill(1));
  expect(box.processes(true)).toEqual([]);
});

test("spend is enforced during a run that reports usage as it goes", async () => {
  const box = sandbox();
  const message = { role: "assistant", content: [], stopReason: "toolUse", usage: { input: 1, cost: { total: 0.3 } } };
  const script = `while :; do ${emit({ type: "message_end", message })}; sleep 0.05; done`;
  expect((await box.json(["run", "--cost", "1", "--retries", "3", "--agent", "pi", ...sh(script)])).runs).toMatchObject(
    [{ reason: "cost" }],
  );
  expect(await box.json(["loop", "--max-cost", "1", "--agent", "pi", ...sh(script)])).toMatchObject({
    stopped: "max-cost",
    iterations: 1,
  });
});

test("a halt survives the daemon, and `resume` goes on with the caller's environment", async () => {
  const box = sandbox();
  await box.cli(["loop", "--max-iterations", "2", ...sh("echo $UNWEDGE_ITERATION$WHO >>$OUT/passes; echo >>work")]);
  await box.cli(["stop"]);
  await box.cli(["resume"], { env: { WHO: "!" } });
  await until(async () => (await box.json(["report"])).loop.stopped);
  expect(box.recorded("passes")).toEqual(["1", "2", "3!", "4!"]);
});

test.each([
  [1, "succeeded"],
  [2, "cancelled"],
])("after %i Ctrl-C the current iteration has %s", async (presses, status) => {
  const box = sandbox();
  const loop = box.cli(["loop", "--json", ...sh(`${count}; ${waitFor("go")}`)]);
  await until(() => box.recorded("passes").length === 1);
  loop.kill("SIGINT");
  await until(async () => (await box.api("/status")).lastLoop.detail);
  if (presses === 2) loop.kill("SIGINT");
  else box.signal("go");
  expect(JSON.parse((await loop).stdout)).toMatchObject({ stopped: "cancelled", iterations: 1 });
  expect((await box.json(["ls"])).tasks).toMatchObject([{ status }]);
});

test("a source's ids are taken once, and its failures and bad lines stop the loop", async () => {
  const box = sandbox({
    files: { tasks: '{"id":12,"prompt":"a","url":"x"}\r\n\r\n{"id":"b","prompt":"b","priority":1}\n' },
  });
  const loop = (source, ...flags) => box.json(["loop", "--source", source, ...flags, ...sh("echo $(cat) >>$OUT/got")]);
  expect(await loop("cat tasks")).toMatchObject({ stopped: "done", iterations: 2 });
  expect(await loop("cat tasks")).toMatchObject({ stopped: "done", iterations: 0 });
  expect(box.recorded("got")).toEqual(["b", "a"]);
  expect((await loop("sleep 600", "--first-token", "200ms", "--max-failures", "1")).stopped).toBe("failures");
  expect((await loop("echo nonsense")).stopped).toBe("failures");
  expect((await box.json(["report"])).loop.detail).toMatch(/line 1 .* not JSON/);
});

test("a loop with no work of its own works the queue under its rules", async () => {
  const box = sandbox();
  await box.cli(["pause"]);
  for (const _ of [1, 2, 3]) await box.cli(["add", ...sh(count)]);
  const loop = box.json(["loop", "--max-iterations", "2", "--verify", "echo >>$OUT/verified yes"]);
  await until(async () => (await box.api("/status")).lastLoop);
  await box.cli(["resume"]);
  expect(await loop).toMatchObject({ stopped: "max-iterations", iterations: 2 });
  expect([box.recorded("passes").length, box.recorded("verified").length]).toEqual([2, 2]);
  expect(await box.json(["loop"])).toMatchObject({ stopped: "done", iterations: 1 });
});

test("a session is resumed once, then the retry starts fresh", async () => {
  const box = sandbox();
  box.program(
    "claude",
    `echo "$*" | grep -o 'resume.*' >>$OUT/calls || echo fresh >>$OUT/calls; ${emit(claude.init(), claude.text("Hm."), claude.failure("Overloaded", 529))}`,
  );
  await box.cli(["run", "--agent", "claude", "--retries", "2", "--backoff", "0s", "hi"]);
  expect(box.recorded("calls")).toEqual(["fresh", "resume session-1", "fresh"]);
});

test("a usage limit parks the agent for all tasks, and a single trial reopens it", async () => {
  const box = sandbox();
  box.program(
    "claude",
    `echo $UNWEDGE_TASK_ID >>$OUT/calls; mkdir $OUT/once && { ${limited(4)}; }; ${waitFor("answer")}; ${ok}`,
  );
  await box.serve(["--concurrency", "3"]);
  const ids = [await box.add({ agent: "claude", prompt: "a" })];
  const { parked } = await until(async () => (await box.api("/status")).loop.phase === "parked" && box.api("/status"));
  ids.push(await box.add({ agent: "claude", prompt: "b" }), await box.add({ agent: "claude", prompt: "c" }));
  expect((await box.ended(await box.add("true"))).status).toBe("succeeded");

  await until(() => box.recorded("calls").length > 1);
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(parked[0].until));
  await box.ended(await box.add("true"));
  expect(box.recorded("calls").length).toBe(2);
  box.signal("answer");
  for (const id of ids) expect((await box.ended(id)).status).toBe("succeeded");
  expect((await box.api("/status")).parked).toEqual([]);
});

test("a limited agent's work moves to the fallback", async () => {
  const box = sandbox();
  box.program("claude", limited(3600));
  box.program("codex", emit({ type: "turn.completed" }));
  const { runs } = await box.json(["run", "--agent", "claude", "--fallback", "codex", "hi"]);
  expect(runs).toMatchObject([
    { agent: "claude", reason: "rate-limit" },
    { agent: "codex", outcome: "succeeded" },
  ]);
  expect((await box.cli(["run", "--agent", "claude", "hi"])).exitCode).toBe(1);
});

test("hooks are workers under the watchdog, and get the task as text", async () => {
  const hooks = `hooks:
  setup: echo setup >>$OUT/hooks
  afterSuccess: echo "ok $UNWEDGE_TASK_TITLE" >>$OUT/hooks; sleep 600
  afterFailure: echo "failed $UNWEDGE_REASON" >>$OUT/hooks
`;
  const box = sandbox({ files: { "unwedge.yaml": hooks } });
  await box.serve(["--first-token", "1s"]);
  const passed = await box.ended(await box.add("true", { prompt: "$(touch x); `y`" }));
  expect(passed).toMatchObject({ status: "succeeded", steps: [{ role: "setup" }, { reason: "first-token" }] });
  await box.ended(await box.add("true", { verify: "sleep 600" }));
  expect(box.recorded("hooks")).toEqual(["setup", "ok $(touch x); `y`", "setup", "failed verify"]);
});

test("notifications reach a webhook after a retry, and a hung command slows nothing", async () => {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push(await json(request));
    response.writeHead(received.length === 1 ? 503 : 200).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await until(() => server.address());
  const notify = [
    { webhook: `http://127.0.0.1:${server.address().port}` },
    { command: "cat >>$OUT/told; sleep 600", on: ["wedged"] },
  ];
  const box = sandbox({ files: { "unwedge.yaml": JSON.stringify({ notify }) } });
  await box.serve();
  await box.cli(["loop", "--max-failures", "1", "--first-token", "200ms", "<!channel>", ...sh("sleep 600")]);
  await until(() => received.length === 4 && box.recorded("told").length === 1);
  expect(new Set(received.map((notice) => notice.event))).toEqual(new Set(["wedged", "failed", "finished"]));
  expect(received.find((notice) => notice.event === "failed").text).toMatch(/‹!channel›.*first-token/);
  expect(JSON.parse(box.recorded("told")[0])).toMatchObject({ event: "wedged", runId: expect.any(String) });
});

test("an agent's own edits to the plan neither tick a failed item nor another item", async () => {
  const box = sandbox({ files: { "PLAN.md": "- [ ] Add tests\n- [ ] Add tests for the parser\n" } });
  const agent = `case $(cat) in *parser) echo '- [x] Add tests for the parser';; *) sed 1d PLAN.md;; esac >new; mv new PLAN.md`;
  const flags = ["--plan", "PLAN.md", "--retries", "0", "--verify", "test $UNWEDGE_ITERATION = 1"];
  expect(await box.json(["loop", ...flags, ...sh(agent)])).toMatchObject({ stopped: "failures", iterations: 2 });
  expect(box.read("PLAN.md")).toBe("- [ ] Add tests for the parser\n");

  for (const command of ["pause", "resume"]) await box.cli([command]);
  expect((await box.json(["report"])).loop.stopped).toBe("failures");
});

test("a secret reaches the worker from a source, and is masked in the titles of commands", async () => {
  const box = sandbox({ env: { DB_PASSWORD: "postgres" } });
  const flags = ["--source", `echo '{"prompt":"Upgrade postgres"}'`, "--verify", "true postgres"];
  await box.cli(["loop", ...flags, ...sh("cat >$OUT/got")]);
  expect(box.recorded("got")).toEqual(["Upgrade postgres"]);
  expect((await box.cli(["events"])).stdout).not.toContain("postgres");
});

test("a limit on spend that cannot hold says so", async () => {
  const work = ["--agent", "codex", ...sh(emit({ type: "turn.completed", usage: { input_tokens: 9 } }))];
  const box = sandbox();
  expect((await box.cli(["run", "--cost", "1", ...work])).stderr).toMatch(/reported no cost/);
  expect((await box.cli(["loop", "--max-cost", "1", "--max-iterations", "1", ...work])).stderr).toMatch(
    /reported no cost/,
  );
});

test("`stop` lets a `run` finish its retries", async () => {
  const box = sandbox();
  const run = box.cli([
    "run",
    "--retries",
    "1",
    "--backoff",
    "0s",
    ...sh(`${waitFor("go")}; test $UNWEDGE_ATTEMPT = 2`),
  ]);
  await until(async () => (await box.api("/status")).runs.active === 1);
  await box.api("/stop", {});
  box.signal("go");
  expect((await run).exitCode).toBe(0);
});
