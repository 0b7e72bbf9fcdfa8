import * as z from "zod";

const Check = z.object({
  name: z.string(),
  /** An "unapproved" check runs once a person allows it. "action-required" has ended, and asks something of a person. */
  state: z.enum(["pending", "unapproved", "passed", "skipped", "cancelled", "action-required", "failed"]),
});

/** What is kept of a task's pull request. */
export const PullRequest = z.object({
  number: z.int(),
  url: z.string(),
  /** The path of the repository that it was opened in. Records from before forks were followed have none. */
  repository: z.string().optional(),
  state: z.enum(["open", "merged", "closed"]),
  /** The commit that the task last pushed. */
  pushed: z.string(),
  /** The commit whose checks are followed. It differs from `pushed` once a person has pushed too. */
  head: z.string(),
  /** When the wait for the checks of `head` began. */
  since: z.number(),
  /** The checks of `head` at the last look. */
  checks: z.array(Check),
  /** Whether any of its commits has had a check. */
  hadChecks: z.boolean(),
  /** The names of the checks that failed on the commit before. They are expected to run again. */
  failedBefore: z.array(z.string()).optional(),
  /** What a person has to do on the forge before its checks can end. */
  needs: z.string().optional(),
  /** The reviews that have gone back to the agent, each with the `head` of that time. */
  answered: z.array(z.object({ id: z.number(), head: z.string() })),
});

export type Check = z.infer<typeof Check>;
export type PullRequest = z.infer<typeof PullRequest>;
