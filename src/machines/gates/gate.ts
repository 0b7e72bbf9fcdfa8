import type { Profile } from "../../agents/profile.ts";
import type { Role } from "../../contract/run.ts";
import type { Job } from "../task/job.ts";
import type { Findings, TaskInput } from "../task/model.ts";
import type { Ending, TaskFacts, TrialResult, Work } from "../task/record.ts";

/** Something that finished work must pass. It is a pure function: a gate that needs a process asks for a trial. */
export interface Gate {
  name: string;
  appliesTo(task: TaskInput): boolean;
  /** What its verdict is on. Once that changes, the gate is asked again. By default it is the work's id. */
  subject?(work: Work): string;
  judge(task: Judged): Judgement;
  /** Whether a person's `approve` stands in for its pass. */
  canBeOverruled?: true;
}

export interface Judged extends TaskInput {
  work: Work;
  /** Null after a restart. Only a gate that comes before the first trial can count on them. */
  findings: Findings | null;
  /** What came of the trials that this gate has asked for on this work, oldest first. */
  trials: TrialResult[];
}

export type Judgement = Outcome & {
  /** What the task is to remember beside the verdict. */
  facts?: Partial<Pick<TaskFacts, "notices" | "red">>;
};

type Outcome =
  /** `checksClash` if the gate has found that checks cannot run side by side. */
  | { result: "pass"; detail: string; checksClash?: boolean }
  /** `feedback` is for the agent, if the task is tried again. */
  | { result: "fail"; ending: Ending; feedback?: string }
  /** The work waits for a person's approval, or answer. `objection` is what the gate has against it, if anything. */
  | { result: "hold"; for?: "answer"; objection: string | null }
  /** The gate is asked again once this has run. */
  | { result: "trial"; trial: Trial };

export interface Trial {
  role: Role;
  program: { shell: string; title: string } | { profile: Profile; prompt(diff: string): string };
  /**
   * A workspace that no agent wrote in, set up at the work's commit or at the one before its change. For work in place, `work` is
   * the checkout itself. `old-tests` is the work with the tests that it weakened put back, and `new-tests` the code before it
   * with its tests. A `copy` of the work is not set up.
   */
  where: "work" | "base" | "old-tests" | "new-tests" | "copy";
  /** Delete all that earlier setups and checks have left there, and set it up again. */
  afresh?: true;
  /** For a command that may share a port or a database with other tasks' checks: beside those, or alone. */
  turn?: "shared" | "alone";
  /** In epoch milliseconds. */
  notBefore?: number;
}

export const pass = (detail: string): Judgement => ({ result: "pass", detail });
export const fail = (ending: Ending, feedback?: string): Judgement => ({ result: "fail", ending, feedback });
export const run = (trial: Trial): Judgement => ({ result: "trial", trial });

export function findingsOf({ findings }: Judged): Findings {
  if (!findings) throw new Error("the work was to be judged before it had been collected");
  return findings;
}

/** With no verify command, all that is tried is the setup. */
export const NOTHING = { shell: ":", title: "the setup" };

export function commandOf({ verify, titles }: Job): { shell: string; title: string } {
  return verify ? { shell: verify, title: titles[verify] ?? verify } : NOTHING;
}

/** What a shell's exit code means when it could not run a program at all. */
export const CANNOT_RUN = new Map<number | null, string>([
  [126, "a program is not executable"],
  [127, "a program is not found"],
]);
