import { Command } from "commander";
import { expect, test } from "vitest";
import { SETTINGS } from "../../src/settings/table/index.ts";
import { declareFlags } from "../../src/ui/cli/flags.ts";

function settingsOf(...argv) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  const read = declareFlags(command, ["daemon", "queued", "task", "agent"]);
  command.parse(argv, { from: "user" });
  return read();
}

test.each([
  [[], {}],
  [["--retries", "2", "--tokens", "2"], { retries: 2, budgets: { tokens: "2" } }],
  [
    ["--no-progress", "1m", "--progress", "^ok", "--wall", "off"],
    { progress: "^ok", budgets: { noProgress: "1m", wall: "off" } },
  ],
  [["--protect", "a", "--protect", "b", "--target", "release/1.2"], { protect: ["a", "b"], target: "release/1.2" }],
  [["--git-hooks", "--allow-no-change"], { gitHooks: true, allowNoChange: true }],
  [["--no-git-hooks"], { gitHooks: false }],
])("the flags %j are read as a request", (argv, settings) => {
  expect(settingsOf(...argv)).toStrictEqual(settings);
});

test.each([
  ["--concurrency", "99999", "from 1 to 10000"],
  ["--port", "99999", "from 0 to 65535"],
  ["--port", "", "from 0 to 65535"],
  ["--retries", "1.5", "whole number"],
  ["--verify", "", "not empty"],
  ["--host-name", "a b", "letters, digits"],
  ["--wall", "5", "a duration with a unit"],
  ["--target", "--force", "a git branch"],
  ["--target", "main~1", "a git branch"],
  ["--queue", "mysql://user:password@db", /^--queue (?!.*password).*postgres:/],
])("%s %j is refused", (flag, value, message) => {
  expect(() => settingsOf(flag, value)).toThrow(message);
});

test("each default and example in the table is a valid value", () => {
  const settingsIn = (rows) => Object.values(rows).flatMap((row) => (row.rows ? settingsIn(row.rows) : [row]));
  const invalid = Object.values(SETTINGS)
    .flatMap(settingsIn)
    .filter((row) =>
      [row.default, row.example, row.initial].some((value) => !row.schema.optional().safeParse(value).success),
    );
  expect(invalid).toEqual([]);
});
