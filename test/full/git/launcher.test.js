import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { launch } from "../../../src/git/launcher.ts";
import { alive, sandbox } from "../../support/index.js";

const ODD = 'it\'s "$(touch ran)" `touch ran` \\n %s\n-é\n';
const run = (argv, more) => launch({ argv, cwd: "/", env: { PATH: "/usr/bin:/bin" }, timeoutMs: 30_000, ...more });

test("arguments, variables, the folder and any bytes arrive as they are, and the next command gets none of them", async () => {
  const box = sandbox({ files: { [`${ODD}/f`]: "" } });
  const [cwd, input] = [`${box.dir}/${ODD}`, randomBytes(300_000)];
  const script = '/bin/cat; printf "%s|" "$0" "$ODD" "$PWD" >&2; exit 3';
  const first = await run(["/bin/sh", "-c", script, ODD], { cwd, input, env: { ODD, "not a name": "x" } });
  expect([first.exitCode, first.stderr, first.stdout.equals(input)]).toEqual([3, `${ODD}|${ODD}|${cwd}|`, true]);
  // Input that a program does not read must not be taken for the shell's next command.
  expect(await run(["true"], { input })).toMatchObject({ exitCode: 0, stderr: "" });
  expect(String((await run(["sh", "-c", 'cat; echo "$ODD$PWD"'])).stdout)).toBe("/\n");
});

test("a command that cannot start, is killed or takes too long is told from one that answers", async () => {
  const box = sandbox();
  await expect(run(["true"], { cwd: `${box.dir}/fork` })).rejects.not.toHaveProperty("code");
  expect((await run(["no-such-program"])).exitCode).toBe(127);
  expect((await run(["sh", "-c", "kill -9 $$"])).exitCode).toBe(137);
  expect(await run(["sh", "-c", "kill -9 0"])).toMatchObject({ exitCode: null, timedOut: false });
  const slow = await run(["sh", "-c", `sleep 600 & echo $! >${box.out}/pid; wait`], { timeoutMs: 1000 });
  expect([slow.exitCode, slow.timedOut, alive(box.recorded("pid")[0])]).toEqual([null, true, false]);
  expect((await run(["true"])).exitCode).toBe(0);
});
