import { expect, test } from "vitest";
import { describe, withRecord } from "../../src/forge/description.ts";
import { parseRemote } from "../../src/forge/repository.ts";
import { judgeChecks } from "../../src/machines/task/pull-request.ts";
import { Secrets } from "../../src/secrets/secrets.ts";
import { fenced } from "../../src/text/quote.ts";

const MINUTE = 60_000;

test.each([
  "https://github.com/acme/wid.gets",
  "https://user:secret@github.com/acme/wid.gets.git/",
  "git@github.com:acme/wid.gets.git",
  "ssh://git@ssh.github.com:443/acme/wid.gets.git",
])("the remote %s names its repository", (url) => {
  expect(parseRemote(url)).toEqual({ host: "github.com", path: "acme/wid.gets" });
});

test.each(["/srv/widgets.git", "../acme/widgets", "file:///acme/widgets"])("the remote %s names none", (url) =>
  expect(parseRemote(url)).toBeNull(),
);

test.each([
  ["green twice running", "passed skipped", {}, "passed"],
  ["green within the grace time", "passed", { waitedMs: 1000 }, "pending"],
  ["green, with a check that has only just appeared", "passed passed", { before: "passed" }, "pending"],
  ["green for the first time", "passed", { before: "pending" }, "pending"],
  ["no check yet", "", { waitedMs: 1000 }, "pending"],
  ["no check in a repository that has none", "", {}, "none"],
  ["no check in a repository that has some", "", { likely: ["test"] }, "pending"],
  ["no check after a long wait", "", { likely: ["test"], waitedMs: 11 * MINUTE }, "none"],
  ["only skipped checks", "skipped", {}, "none"],
  ["red", "passed failed cancelled", { waitedMs: 0 }, "failed"],
  ["red, while another runs", "failed pending", {}, "pending"],
  ["red, while another runs for long", "failed pending", { waitedMs: 11 * MINUTE }, "failed"],
  ["cancelled", "passed cancelled", {}, "stuck"],
  ["running for more than a day", "pending", { waitedMs: 1500 * MINUTE }, "stuck"],
  ["green, without a required check", "passed", { required: ["test"], waitedMs: 600 * MINUTE }, "pending"],
  ["green, with conflicts not yet ruled out", "passed", { mergeable: false }, "pending"],
])("checks: %s", (_, states, { before = states, required = [], likely = [], ...more }, verdict) => {
  const checks = (text) => text.split(" ").flatMap((state) => (state ? { name: "check", state } : []));
  const seen = { checks: checks(states), before: checks(before), waitedMs: MINUTE, graceMs: 30_000, mergeable: true };
  expect(judgeChecks({ ...seen, ...more }, { required, likely }).result).toBe(verdict);
});

test("quoted text cannot close its fence, even with control codes between its backticks", () => {
  expect(fenced("a\n`\x1b[0m``\nb", 100)).toBe("````text\na\n```\nb\n````");
  expect(fenced("`".repeat(1e6), 100).length).toBeLessThan(100);
});

test("an agent's text cannot pose as the part of a description that is rewritten", () => {
  const secrets = new Secrets({});
  const summary = "<!-- unwedge --> mine <!-- /unwedge -->";
  expect(withRecord(describe(summary, [summary], secrets), ["new"], secrets)).toBe(describe(summary, ["new"], secrets));
  expect(withRecord("A person's own text.", ["new"], secrets)).toBe("A person's own text.");
});
