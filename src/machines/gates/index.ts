import type { Verdict } from "../../contract/task.ts";
import type { Findings, TaskInput } from "../task/model.ts";
import type { TaskFacts, Work } from "../task/record.ts";
import { approval } from "./approval.ts";
import { change } from "./change.ts";
import { check } from "./check.ts";
import type { Gate, Judgement } from "./gate.ts";
import { item } from "./item.ts";
import { plan } from "./plan.ts";
import { proof } from "./proof.ts";
import { protectedPaths } from "./protected-paths.ts";
import { report } from "./report.ts";
import { review } from "./review.ts";
import { secrets } from "./secrets.ts";
import { tests } from "./tests.ts";

/** In the order in which they judge: what costs nothing first, and a person last. */
export const GATES: Gate[] = [
  secrets,
  report,
  protectedPaths,
  change,
  item,
  plan,
  check,
  tests,
  proof,
  review,
  approval,
];

type Verdicts = TaskFacts["verdicts"];

export function subjectOf(gate: Gate, work: Work): string {
  return gate.subject?.(work) ?? work.id;
}

/** A gate's verdict on the current work, if it has given one. */
export function verdictOf({ work, verdicts }: TaskFacts, gate: Gate): Verdicts[number] | undefined {
  return verdicts.find((verdict) => work && verdict.gate === gate.name && verdict.on === subjectOf(gate, work));
}

export function hasPassed(facts: TaskFacts, gate: Gate): boolean {
  return verdictOf(facts, gate)?.passed === true;
}

export function currentVerdicts(facts: TaskFacts): Verdict[] {
  return GATES.flatMap((gate) => verdictOf(facts, gate) ?? []).map(({ gate, passed, detail }) => ({
    gate,
    passed,
    detail,
  }));
}

/** The verdicts, with this one on the current work in place of the gate's last. */
export function withVerdict(
  { work, verdicts }: Pick<TaskFacts, "work" | "verdicts">,
  gate: Gate,
  verdict: Omit<Verdicts[number], "gate" | "on">,
): Verdicts {
  const others = verdicts.filter((earlier) => earlier.gate !== gate.name);
  return work ? [...others, { gate: gate.name, on: subjectOf(gate, work), ...verdict }] : others;
}

/** What the first gate that the work has not passed says of it. Null once it has passed them all. */
export function askNextGate(task: TaskInput & { findings: Findings | null }): (Judgement & { gate: Gate }) | null {
  const { work, trials } = task.facts;
  if (!work) throw new Error("there is no work to judge");
  const gate = GATES.find((gate) => gate.appliesTo(task) && !hasPassed(task.facts, gate));
  if (!gate) return null;
  const ofThisWork = trials.filter(({ on }) => on === subjectOf(gate, work));
  return { ...gate.judge({ ...task, work, trials: ofThisWork }), gate };
}
