import { describe, expect, test } from "vitest";
import { alive, sandbox, until, waitFor } from "../support/index.js";

const run = (box, script, flags = []) =>
  box.cli(["run", "--visibility", "headless", ...flags, "--", "sh", "-c", script]);

describe("a command's output", () => {
  test("is whole though it opens /dev/stdout and /dev/stderr again, and signals its own group", async () => {
    const script = `echo 1; echo a >&2; echo 2 >/dev/stdout; echo b >/dev/stderr; echo 3 | tee /dev/stderr
                    trap '' TERM; kill 0; seq 4 100000`;
    const { stdout, stderr, exitCode } = await run(sandbox(), script);
    expect(stdout).toBe(Array.from({ length: 100_000 }, (_, at) => at + 1).join("\n"));
    expect(stderr).toMatch(/^a\nb\n3$/m);
    expect(exitCode).toBe(0);
  });

  test("is kept from its grace, and a child that holds it open delays nothing", async () => {
    const box = sandbox();
    await box.serve(["--concurrency", "3"]);
    const killed = await box.add(`trap 'echo last >/dev/stdout; exit' TERM; echo first; ${waitFor("never")}`);
    const leaves = await box.add("sleep 600 & echo done; exit 7");
    // No scan can find this child, so its end of the pipe never closes.
    const hides = await box.add(
      `(env -i SANDBOX=$SANDBOX setsid sleep 600 & echo $! >$OUT/hidden); sleep 0.2; echo done`,
    );
    await until(async () => (await box.cli(["logs", killed])).stdout === "first");
    await box.cli(["kill", killed]);
    expect((await box.cli(["logs", killed])).stdout).toMatch(/^first\n(.*\n)?last$/);
    expect((await box.ended(leaves)).runs[0]).toMatchObject({
      exitCode: 7,
      warnings: ["It left 1 process behind, now ended"],
    });
    expect((await box.ended(hides)).runs[0]).toMatchObject({ outcome: "succeeded", warnings: [] });
    expect((await box.cli(["logs", hides])).stdout).toBe("done");
    expect(box.processes(true)).toEqual([]);
  });

  test("is copied with no daemon, and the copiers leave with the command", async () => {
    const box = sandbox();
    const daemon = await box.serve();
    const id = await box.add(`echo 1; ${waitFor("go")}; sleep 600 & echo 2 >/dev/stdout`);
    const { pid } = await box.worker(id);
    await daemon.crash();
    box.signal("go");
    await until(() => !alive(pid) && box.processes(true).length === 0);
    await box.serve();
    expect((await box.ended(id)).status).toBe("succeeded");
    expect((await box.cli(["logs", id])).stdout).toBe("1\n2");
  });
});
