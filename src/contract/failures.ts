// What each way in which a task can fail means. The retry rule, the loop, the views and the docs all read this table.
// It imports only types, since the page's policy forbids the `eval` that zod tries.

import type { Cause, TaskReason } from "./task.ts";

export interface Failure {
  means: string;
  /** `project` is its settings, login or checkout, which no agent can mend. */
  fault: "agent" | "project" | "nobody";
  /**
   * How the task is tried again by itself. `with feedback` and `by an agent` are at once, but a plain command would do
   * no better at the second. One that is `free` uses none of the task's retries.
   */
  retry: "after a wait" | "with feedback" | "by an agent" | "free, by an agent" | "once, free" | "never";
  /** The work was found wanting, so `unwedge retry` begins with the agent. Otherwise finished work goes to the gates. */
  needsAgent?: true;
  /** Every later task would fail in the same way, so a loop stops, with this as its reason. */
  stopsLoop?: "auth" | "failures";
  /** Says nothing of how hard the task was: the next is as likely to meet it. A few in a row stop a plan. */
  common?: true;
  /** What a person should do. */
  advice: string;
}

const stuck = (means: string, advice: string): Failure => ({ means, fault: "agent", retry: "after a wait", advice });
const passing = (means: string, advice: string): Failure => ({
  means,
  fault: "nobody",
  retry: "after a wait",
  common: true,
  advice,
});

export const FAILURES: Record<TaskReason | Cause, Failure> = {
  "first-token": stuck(
    "No model output in time",
    "Check the network and the provider's status, and that the command does not wait for a terminal or buffer its output.",
  ),
  "no-progress": stuck("No progress, with no tool open", "A stalled stream usually recovers on another try."),
  thinking: stuck("Nothing but reasoning", "Make the task smaller, or lower the model's reasoning effort."),
  tool: stuck(
    "A tool call showed no sign of life",
    "Run that call by hand. Servers, watch modes and prompts never return; tell the agent to avoid them.",
  ),
  blocked: stuck(
    "It waited for a person",
    "Answer in advance in the prompt, or widen --permissions. With --ask, a live agent waits for `unwedge answer`.",
  ),
  looping: stuck(
    "It kept repeating itself",
    "Read the repeated call's result: the agent is not getting what it needs from it. Say so in the prompt.",
  ),
  output: stuck("It printed too much", "Make the command less verbose."),
  memory: stuck("It used too much memory", "Look for a leak, or run fewer tests at a time."),
  exit: stuck("A non-zero exit code", "Read its output with `unwedge logs`; add --raw for an agent's stderr."),
  incomplete: stuck(
    "The agent ended with no final result",
    "If you gave the command yourself, check that it prints the agent's streaming JSON. `unwedge logs --raw` shows it.",
  ),
  wall: { means: "Its time is spent", fault: "agent", retry: "never", advice: "Split the task into smaller ones." },
  cost: {
    means: "Its dollars or tokens are spent",
    fault: "nobody",
    retry: "never",
    advice: "Raise the limit, split the task, or use a cheaper model.",
  },

  provider: passing("The provider kept failing", "Check the provider's status and the network, then retry."),
  "rate-limit": passing(
    "A rate or usage limit",
    "Queue the task with `unwedge add`, which waits for the reset, or name another agent with --fallback.",
  ),
  "lease-lost": passing(
    "Its host lost touch with the shared queue",
    "The host lost touch with the shared queue, and the task went back to it. A longer --lease rides out longer outages.",
  ),
  lost: passing(
    "It is gone with no exit status, as after a reboot",
    "The machine restarted, or something killed the run's wrapper. `unwedge retry` queues the task again.",
  ),
  cancelled: {
    means: "A person or a stop rule ended it",
    fault: "nobody",
    retry: "never",
    advice: "`unwedge retry` queues the task again.",
  },
  "taken-over": {
    means: "A person took it over",
    fault: "nobody",
    retry: "never",
    advice: "`unwedge retry` hands it back.",
  },
  "cut-short": {
    means: "The loop's time ran out",
    fault: "nobody",
    retry: "never",
    advice: "Its work is kept. `unwedge resume`, or the next loop on its plan, goes on from it.",
  },
  internal: {
    means: "A fault in unwedge",
    fault: "nobody",
    retry: "never",
    common: true,
    advice: "This is a fault in unwedge. Please report it, with the output of `unwedge export`.",
  },

  auth: {
    means: "A rejected key or an expired login",
    fault: "project",
    retry: "never",
    stopsLoop: "auth",
    advice: "Sign the agent in again, or check its API key. `unwedge doctor` shows which key is in use.",
  },
  quota: {
    means: "An empty balance or a cap on spend",
    fault: "project",
    retry: "never",
    stopsLoop: "auth",
    advice: "Add credit with the provider, or name another agent with --fallback.",
  },
  spawn: {
    means: "The command cannot be run",
    fault: "project",
    retry: "never",
    stopsLoop: "failures",
    advice: "`unwedge doctor` shows which agents are on PATH.",
  },
  dependencies: {
    means: "The work that it comes after cannot be combined",
    fault: "project",
    retry: "never",
    advice: "Bring the work that it comes after together first.",
  },
  setup: {
    means: "The setup failed",
    fault: "project",
    retry: "after a wait",
    common: true,
    advice: "Run the setup command by hand in a fresh clone.",
  },
  "broke-setup": {
    means: "Its work makes the setup fail",
    fault: "agent",
    retry: "with feedback",
    needsAgent: true,
    advice: "The setup passes on the target, and fails on the task's work. A retry is shown its output.",
  },

  secret: {
    means: "Its work holds a secret",
    fault: "agent",
    retry: "by an agent",
    advice: "Take the secret out of the task's work, or have git ignore the file.",
  },
  protected: {
    means: "It changed a protected path",
    fault: "agent",
    retry: "by an agent",
    advice: "Put those files back in its work, or narrow --protect.",
  },
  "items-removed": {
    means: "It took other items out of the plan",
    fault: "agent",
    retry: "once, free",
    needsAgent: true,
    advice: "Its work takes other items out of the plan. If they may go, `unwedge approve` accepts that.",
  },
  "no-change": {
    means: "It changed nothing",
    fault: "agent",
    retry: "once, free",
    needsAgent: true,
    advice: "Read its summary: it may have asked a question. If no change was needed, `unwedge approve` accepts that.",
  },
  denied: {
    means: "It was denied a call, and changed nothing",
    fault: "project",
    retry: "never",
    common: true,
    needsAgent: true,
    advice: "Widen --permissions.",
  },
  unfinished: {
    means: "Its agent said `partial`",
    fault: "agent",
    retry: "with feedback",
    needsAgent: true,
    advice: "Its work is kept. `unwedge retry` goes on with what remains, and `unwedge approve` takes it as it is.",
  },
  verify: {
    means: "The check failed",
    fault: "agent",
    retry: "with feedback",
    needsAgent: true,
    advice: "The agent finished, but the check failed. A retry is shown the check's output.",
  },
  "git-hook": {
    means: "A git hook refused its commit",
    fault: "agent",
    retry: "with feedback",
    needsAgent: true,
    advice: "A retry is shown the hook's words. If the hook cannot run unattended, use --no-git-hooks.",
  },
  weakened: {
    means: "It passes only a weaker check",
    fault: "agent",
    retry: "once, free",
    needsAgent: true,
    advice:
      "Its work passes only a weaker check than the target's. If those tests may go, `unwedge approve` accepts that.",
  },
  unproved: {
    means: "No test fails without it",
    fault: "agent",
    retry: "with feedback",
    needsAgent: true,
    advice: "No test of its own fails without it. A retry asks for one, and `unwedge approve` does without.",
  },
  "red-target": {
    means: "The check fails without it too",
    fault: "nobody",
    retry: "with feedback",
    common: true,
    advice: "Make the check pass without this task first.",
  },
  "check-cannot-run": {
    means: "The check cannot run at all",
    fault: "project",
    retry: "never",
    stopsLoop: "failures",
    advice: "Mend the check's command, or install what it needs.",
  },
  review: {
    means: "A reviewer objected",
    fault: "agent",
    retry: "by an agent",
    needsAgent: true,
    advice: "Read the findings. `unwedge retry` gives them to the agent, and `unwedge approve` overrules them.",
  },
  "no-verdict": {
    means: "The reviewer gave no verdict",
    fault: "nobody",
    retry: "never",
    common: true,
    advice: "Read the reviewer's output. `unwedge retry` asks it again, and `unwedge approve` does without it.",
  },

  conflict: {
    means: "It conflicts with the target",
    fault: "nobody",
    retry: "free, by an agent",
    advice: "Merge the target into its branch, in its worktree, or let a retry give the conflict to its agent.",
  },
  unresolved: {
    means: "Its agent left a conflict as it was",
    fault: "agent",
    retry: "by an agent",
    advice: "Its agent left the conflict as it was. Merge the target into its branch, in its worktree, and retry.",
  },
  dirty: {
    means: "The checkout was in the way; only in older records",
    fault: "project",
    retry: "never",
    common: true,
    advice: "Commit or stash what is in the way in your checkout.",
  },
  land: {
    means: "git or the forge refused it",
    fault: "project",
    retry: "never",
    common: true,
    advice: "Mend what git or the forge refused.",
  },
  checks: {
    means: "Its pull request's checks failed",
    fault: "agent",
    retry: "by an agent",
    needsAgent: true,
    advice: "Read the pull request's checks. A retry is shown their logs.",
  },
  "review-ignored": {
    means: "It changed nothing after a review on the forge",
    fault: "agent",
    retry: "never",
    advice: "`unwedge tell` the agent what to do about the review.",
  },
  "loop-stopped": {
    means: "Its pull request needed work after the loop had stopped",
    fault: "agent",
    retry: "never",
    advice: "Its loop had stopped, so no more was spent on it. A retry gives the pull request back to its agent.",
  },
};

/** Null for a task that has not failed. */
export function failureOf({ reason, cause }: { reason: TaskReason | null; cause?: Cause | null }): Failure | null {
  return reason && FAILURES[cause ?? reason];
}
