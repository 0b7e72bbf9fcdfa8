import { expect, test } from "vitest";
import { workRemoved } from "../../src/plan/removed.ts";
import { read } from "./support.js";

const ITEMS = "- [ ] Add one\n- [ ] Add the orders table\n- [x] Old\n";
const SECTIONS = "## Task 1\n- [ ] a\n## Task 2\n- [ ] Add the table\n- [ ] Migrate the data\n";
const TABLE = ["Add the orders table"];

test.each([
  ["an item that another has replaced", ITEMS, "Add the orders table", "Document the cache", TABLE],
  ["an item, beside a note on its own", ITEMS, "one\n- [ ] Add the orders table", "one (done)", TABLE],
  ["all, if the plan is gone", ITEMS, ITEMS, "", TABLE],
  ["all, if the plan is refused", ITEMS, "- [x] Old", "-[ ] New", TABLE],
  ["a step of another task", SECTIONS, "- [ ] Migrate the data\n", "", ["Migrate the data"]],
  [
    "a story",
    '[{"title":"a","passes":false},{"title":"b","passes":false}]',
    ',{"title":"b","passes":false}',
    "",
    ["b"],
  ],
  ["nothing for a rewording", ITEMS, "Add the orders table", "Create the orders table", []],
  ["nothing for a split", ITEMS, "Add the orders table", "Design the table\n- [ ] Migrate the orders", []],
  ["nothing for its own item", ITEMS, "- [ ] Add one\n", "", []],
  ["nothing for a done one", ITEMS, "- [x] Old\n", "", []],
])("the first task's edit of its plan loses %s", async (_, plan, old, now, lost) => {
  const [own] = await (await read(plan)).items();
  expect(await workRemoved(plan, plan.replace(old, now), own)).toEqual(lost);
});
