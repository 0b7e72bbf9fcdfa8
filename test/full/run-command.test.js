// `run -- COMMAND` is as transparent as `timeout`.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alive, BIN, claude, emit, sandbox, until } from "../support/index.js";

const RUN = `node ${BIN} run`;
const LOOPS = "sh -c 'echo $$ >$OUT/pid; while :; do echo up; sleep 0.1; done'";

async function shell() {
  const box = sandbox();
  await box.serve();
  return { box, sh: async (script) => (await box.exec("sh", ["-c", script])).stdout };
}

test("it gets its caller's stdin, binary too, and only as much as it reads", async () => {
  const { sh } = await shell();
  expect(await sh(`printf 'a\\nb\\n' | ${RUN} -- wc -l`)).toBe("2");
  expect(await sh(`head -c 3000000 /dev/urandom >in; cat in | ${RUN} -- cat | cmp - in && echo same`)).toBe("same");
  expect(await sh(`printf 'a\\nb\\n' | while read line; do ${RUN} -- echo $line; done`)).toBe("a\nb");
  expect(await sh(`echo piped | ${RUN} prompt -- cat`)).toBe("prompt");
});

test("it has its caller's umask, niceness and limits, and its lines keep their order in one pipe", async () => {
  const { sh } = await shell();
  const shows = "sh -c 'umask; nice; ulimit -n'";
  const under = (command) => sh(`umask 027; ulimit -n 321; nice -n 3 ${command}`);
  expect(await under(`${RUN} -- ${shows}`)).toBe(await under(shows));
  const alternates = "sh -c 'for n in $(seq 200); do echo out $n; echo err $n >&2; done'";
  expect(await sh(`${RUN} -- ${alternates} 2>&1 | head -400`)).toBe(await sh(`${alternates} 2>&1`));
});

test("it ends when `run` is killed or its output is closed, but not with the terminal", async () => {
  const { box, sh } = await shell();
  const begin = async () => {
    box.signal("pid");
    const run = box.exec("sh", ["-c", `exec ${RUN} -- ${LOOPS}`]);
    return { run, pid: await until(() => Number(box.recorded("pid")[0])) };
  };
  const hungUp = await begin();
  hungUp.run.kill("SIGHUP");
  await hungUp.run;

  const killed = await begin();
  killed.run.kill("SIGKILL");
  await until(() => !alive(killed.pid));
  expect(await sh(`${RUN} -- ${LOOPS} | head -1`)).toBe("up");
  await until(async () => (await box.api("/tasks?status=cancelled")).tasks.length === 2);
  expect(alive(hungUp.pid)).toBe(true);
});

test("inside a task, or as its check, it is part of that task", async () => {
  const files = {
    "PLAN.md": "- [ ] One\n- [ ] Two\n",
    "unwedge.yaml": "port: 0\nnotify: [{ command: 'cat >>$OUT/notices' }]\n",
  };
  const box = sandbox({ git: true, env: { UNWEDGE_STATE_DIR: "" }, files });
  const script = `
    ${RUN} --no-progress 300ms -- sh -c 'echo hi; sleep 600 & echo $! >>$OUT/pids; wait' >&2; echo $? >>$OUT/codes
    echo in | ${RUN} -- sh -c 'cat; exit 3' >>$OUT/codes; echo $? >>$OUT/codes
    ! kill -0 $(tail -1 $OUT/pids) || ps -o stat= -p $(tail -1 $OUT/pids) | grep -q Z || echo survived >>$OUT/codes
    echo work >$UNWEDGE_TASK_ID`;
  box.program("claude", `${script}\n${emit(claude.init(), claude.result())}`);
  const loop = await box.cli(["loop", "-a", "claude", "--plan", "PLAN.md", "--verify", `${RUN} --wall 1m -- true`]);
  expect(loop.exitCode, loop.stderr).toBe(0);
  expect(box.recorded("codes")).toEqual(["124", "in", "3", "124", "in", "3"]);
  expect((await box.json(["report"])).tasks).toMatchObject([{ notices: [] }, { notices: [] }]);
  await until(() => box.recorded("notices").length > 0);
  expect(box.recorded("notices").map((line) => JSON.parse(line).event)).toEqual(["finished"]);
  expect(readdirSync(join(box.env.HOME, ".local/state/unwedge")).filter((name) => name !== ".limits")).toHaveLength(1);
});
