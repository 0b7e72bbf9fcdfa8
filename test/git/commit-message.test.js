import { expect, test } from "vitest";
import { subjectLike } from "../../src/git/commit-convention.ts";
import { candidateMessages } from "../../src/git/commit-message.ts";

const logOf = (...subjects) => subjects.map((subject) => ({ subject, paths: [] }));
const five = (subject) => logOf(...Array(5).fill(subject));
const CONVENTIONAL = logOf("feat: add a", "fix(db): mend a", "Initial commit");

test.each([
  [[], "Add an export", "Add an export"],
  [five("Mend the parser"), "Add an export", "Add an export"],
  [five("mend the parser"), "Add an export", "add an export"],
  [five("mend the parser"), "README is stale", "README is stale"],
  [CONVENTIONAL, "Add an export.", "feat: add an export"],
  [CONVENTIONAL, "Fix the crash", "fix: fix the crash"],
  [CONVENTIONAL, "Add unit tests for dates", "test: add unit tests for dates"],
  [CONVENTIONAL, "docs(api): list the routes", "docs(api): list the routes"],
  [CONVENTIONAL, `Add ${"word ".repeat(30)}`, `feat: add${" word".repeat(12)}`],
  [five("fix: Mend a"), "Add an export", "feat: Add an export"],
])("case %#: the subject follows the log", (log, title, subject) => {
  expect(subjectLike(log, title, [])).toBe(subject);
});

test.each([
  ["fix(ui): a", "fix(db): b", "feat(db): add an index"],
  ["ui: a", "db: b", "db: add an index"],
  ["[ui] A", "[db] B", "[db] Add an index"],
])("where every subject names an area, as in %j, that of the nearest files is taken", (ui, db, subject) => {
  const log = [...five(ui).map((commit) => ({ ...commit, paths: ["src/ui/a"] })), { subject: db, paths: ["src/db/a"] }];
  expect(subjectLike(log, "Add an index", ["src/db/b"])).toBe(subject);
});

const SOURCES = { id: "7", title: "Add a", summary: "Did it.", written: [], log: [], paths: [], signedOffBy: null };

test("the agent's subject and message come before the title", () => {
  const messages = candidateMessages({ ...SOURCES, subject: "Proposed", written: ["Written\n\nWhy.\n"] });
  expect(messages.filter((_, at) => at % 2 === 0)).toEqual([
    "Proposed\n\nDid it.\n\nUnwedge-Task: 7\n",
    "Written\n\nWhy.\n\nUnwedge-Task: 7\n",
    "Add a\n\nDid it.\n\nUnwedge-Task: 7\n",
    "feat: add a\n\nDid it.\n\nUnwedge-Task: 7\n",
  ]);
  expect(messages[1]).toBe("Proposed\n\nUnwedge-Task: 7\n");
});

test("trailers join the agent's own, and a long summary is wrapped with no word lost", () => {
  const signedOffBy = "Me <me@example.com>";
  const [own] = candidateMessages({ ...SOURCES, signedOffBy, written: [`Add\n\nSigned-off-by: ${signedOffBy}`] });
  expect(own).toBe(`Add\n\nSigned-off-by: ${signedOffBy}\nUnwedge-Task: 7\n`);
  const summary = `${"a few words ".repeat(30)}end`;
  const body = candidateMessages({ ...SOURCES, summary })[0].split("\n\n")[1];
  expect([body.replaceAll("\n", " "), /.{73}/.test(body)]).toEqual([summary, false]);
});
