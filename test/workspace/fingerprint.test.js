import { expect, onTestFinished, test, vi } from "vitest";
import { cachedByDirectory, fingerprint } from "../../src/workspace/fingerprint.ts";
import { sandbox } from "../support/index.js";

test("workers in one directory share a look, for as long as each allows", async () => {
  const [box, other] = [sandbox({ files: { a: "1" } }), sandbox({ files: { a: "2" } })];
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const lookAt = cachedByDirectory((cwd) => fingerprint(cwd, []));
  const first = await lookAt(box.dir, 1000);
  box.write("a", "changed");
  vi.advanceTimersByTime(500);
  expect(await lookAt(other.dir, 1000)).not.toBe(first);
  expect(await lookAt(box.dir, 1000)).toBe(first);
  expect(await lookAt(box.dir, 100)).not.toBe(first);
});
