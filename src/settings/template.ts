import { BUDGETS } from "./budgets.ts";

export const SCHEMA_FILE = "unwedge.schema.json";

const budgets = Object.entries(BUDGETS).map(
  ([name, { standard, about }]) => `#   ${`${name}: ${standard}`.padEnd(20)}# ${about}`,
);

/** What `unwedge init` writes. Each setting is commented out, so that the defaults can improve under it. */
export const TEMPLATE = `# yaml-language-server: $schema=./${SCHEMA_FILE}
## Settings for unwedge. To change one, remove its "# ". A flag, or a task's own setting, wins over this file.

## The agent for a prompt that names none, and what it may do: edit, shell or full.
# agent: claude
# permissions: edit

## Queued tasks at a time.
# concurrency: 1

## Durations carry a unit (90s, 1h30m), and "off" disables a budget. \`unwedge tune\` proposes values from history.
# budgets:
${budgets.join("\n")}

# watchdog:
#   tick: 30s           # between health rows, and between heartbeats
#   action: kill        # or warn, which leaves a wedged worker running

# spawn:
#   visibility: visible # a pane for each run; the default inside tmux or herdr
#   pane: auto          # or tmux, or herdr
#   keepFailed: false

## For queued tasks and loops. \`unwedge run\` takes these from its flags alone.
# verify: npm test
# retries: 2
# fallback: codex
# workspace: worktree
# land: merge
# hooks:
#   setup: npm ci

# loop:
#   plan: PLAN.md
#   maxIterations: 50
#   maxTime: 8h
#   maxCost: 20
#   maxFailures: 3

## Settings for one agent, or a further agent.
# agents:
#   claude:
#     model: sonnet
#   omp:
#     like: pi
#   mine:
#     command: [./my-agent, --headless]
#     ignore: "^ping"

## US dollars for a million tokens, for agents that report no cost.
# prices:
#   my-model: { input: 1.25, output: 10, cached: 0.125 }

# notify:
#   - webhook: https://example.com/hook
#     on: [wedged, blocked, parked, failed, finished]

# retention:
#   maxAge: 30d
#   maxSize: 5GB
`;
