// A repository whose plan's items get in each other's way, and the stand-in agent that works on them.

import { join } from "node:path";
import { Sandbox } from "../support/sandbox.js";

/** Two items that take the same number pass alone and fail together, so only a check of the merged files sees it. */
export const CHECK =
  "test -s base.bin && ! grep -q '^[<=>]' shared.txt && [ -z \"$(cat numbers/* | sort | uniq -d)\" ]";

/** What an item writes, besides a file of its own: a line of the shared file, a number, or a file with a slow filter. */
export const KINDS = ["shares", "numbers", "shares", "filters", "numbers", "plain"];

const AGENT = `
item=$UNWEDGE_TASK_TITLE
echo "$UNWEDGE_TASK_ID $UNWEDGE_ATTEMPT" >>$OUT/starts
echo '{"type":"system","subtype":"init","session_id":"session-1"}'
if grep -qE 'conflicts with|did not pass verification'; then
  echo $item >>$OUT/mended
  grep -v '^[<=>]' shared.txt >$OUT/$item; cat $OUT/$item >shared.txt
else
  echo $item >>$OUT/begun
  echo $item >>items/$item
  case $item in shares-*) echo $item >>shared.txt;; filters-*) echo $item >$item.bin;; esac
  sleep 0.1
fi
case $item in numbers-*) echo $(($(cat numbers/* | sort -n | tail -1) + 1)) >$OUT/$item; cat $OUT/$item >numbers/$item;; esac
echo '{"type":"result","subtype":"success","result":"Done.","total_cost_usd":0.01}'`;

/** Returns the sandbox, and the request that starts its loop. */
export function planProject(items) {
  const box = new Sandbox({
    git: true,
    files: {
      "PLAN.md": items.map((item) => `- [ ] ${item}\n`).join(""),
      ".gitattributes": "*.bin filter=slow\n",
      "base.bin": "base\n",
      "shared.txt": "start\n",
      "items/start": "start\n",
      "numbers/start": "0\n",
    },
  });
  box.git("config", "filter.slow.smudge", "sleep 0.15; cat");
  box.git("config", "filter.slow.clean", "cat");
  box.program("stand-in", AGENT);
  const request = {
    plan: "PLAN.md",
    agent: "claude",
    executable: join(box.base, "bin", "stand-in"),
    land: "merge",
    target: "main",
    verify: CHECK,
    concurrency: 3,
    retries: 20,
    maxIterations: 100_000,
    maxFailures: 100_000,
  };
  return { box, request };
}
