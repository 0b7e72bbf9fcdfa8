// What each of a task's workers is given to run.

import type { Profile } from "../../agents/profile.ts";
import { PLAIN } from "../../contract/plain-command.ts";
import type { Role } from "../../contract/run.ts";
import { NO_USAGE } from "../../contract/usage.ts";
import type { Budgets } from "../../settings/budgets.ts";
import { askForReport } from "../../text/agent-report.ts";
import { oneLine } from "../../text/text.ts";
import type { Trial } from "../gates/gate.ts";
import type { Confinement, Launch } from "../worker/effects.ts";
import type { RunSpec } from "../worker/facts.ts";
import type { TrialPlace } from "./effects.ts";
import { historyPrompt, strongerModel } from "./escalation.ts";
import { budgetsLeft, type Job, profileOf } from "./job.ts";
import type { Message } from "./messages.ts";
import type { TaskInput } from "./model.ts";
import type { TaskFacts } from "./record.ts";

export interface Assignment {
  spec: RunSpec;
  launch: Launch;
}

/** An attempt at the task itself. */
export function attemptOf(task: TaskInput): Assignment {
  const { job, facts } = task;
  const chosen = profileOf(job, facts);
  const dialect = facts.live ? { ...chosen.dialect, live: true } : chosen.dialect;
  const profile = { ...chosen, dialect, model: strongerModel(task) ?? chosen.model };
  const { session, attempt } = facts;
  const resumable = session?.agent === profile.name && !profile.command ? session : null;
  const resume = resumable?.id ?? (attempt === 1 && chosen === job.agents[0] ? job.resume : undefined);
  const { spec, launch } = shellOf(task, "task", "");
  const request = job.asksForReport && profile.dialect.like && askForReport(job.loop?.repeats === true);
  return {
    spec: {
      ...spec,
      agent: profile.name,
      title: job.title,
      dialect: profile.dialect,
      model: profile.model ?? null,
      budgets: budgetsLeft(profile.budgets, facts),
      prices: job.prices,
      sessionUsage: resumable?.usage ?? (resume ? job.resumedUsage : undefined) ?? NO_USAGE,
    },
    launch: {
      ...launch,
      program: { profile: launched(profile, job), resume },
      attached: job.attached,
      stdin: [promptOf(task, resumable !== null), request].filter(Boolean).join("\n\n"),
      pane: job.pane,
    },
  };
}

/** A session that a person has spoken to has moved on from the task's own prompt, and is not given that again. */
function promptOf(task: TaskInput, resumesSession: boolean): string {
  const { job, facts, messages } = task;
  const feedback = [historyPrompt(task), facts.feedback.toMend, facts.feedback.stopped];
  const said = messages
    .filter(({ runId, inPrompt }) => inPrompt && runId === facts.attemptRunId)
    .map(({ text }) => text);
  if (!resumesSession || messages.length === 0) {
    // What an earlier session was told is part of the task, and a new session knows nothing of it.
    const { status, detail } = facts.report;
    const question =
      status === "blocked" &&
      facts.agent !== PLAIN &&
      `An earlier attempt stopped to ask this, and was answered as follows.\n\n${detail}`;
    // The question still stands, so no session has acted on an answer whose fate is unknown.
    const wasTold = ({ state }: Message) => state === "seen" || (question && state === "unknown");
    const earlier = messages.filter((message) => wasTold(message) && message.runId !== facts.attemptRunId);
    return [
      job.prompt,
      earlier.length + said.length > 0 && question,
      ...earlier.map(({ text }) => text),
      ...feedback,
      ...said,
    ]
      .filter(Boolean)
      .join("\n\n");
  }
  const prompt = [...feedback, ...said].filter(Boolean).join("\n\n") || "Go on with the task.";
  // A CLI would take it for one of its own commands.
  return /^\s*[/!]/.test(prompt) ? `The user says:\n\n${prompt}` : prompt;
}

/** By default it runs in the task's own workspace. */
export function setupOf(task: TaskInput, command: string, cwd?: string): Assignment {
  const { spec, launch } = shellOf(task, "setup", command);
  return { spec: { ...spec, cwd: cwd ?? spec.cwd }, launch };
}

/** A reviewer starts afresh each time, and spends from the task's own budgets. */
export function trialOf(task: TaskInput, { role, program }: Trial, place: TrialPlace | null): Assignment {
  const { job, facts } = task;
  const { spec, launch } = shellOf(task, role, "shell" in program ? program.shell : "");
  const cwd = place?.cwd ?? spec.cwd;
  if ("shell" in program) return { spec: { ...spec, cwd, title: oneLine(program.title) }, launch };
  const { profile, prompt } = program;
  const { cost, tokens } = budgetsLeft(profile.budgets, facts);
  return {
    spec: {
      ...spec,
      agent: profile.name,
      title: `Review: ${job.title}`,
      cwd,
      dialect: profile.dialect,
      model: profile.model ?? null,
      budgets: { ...profile.budgets, cost, tokens },
      prices: job.prices,
    },
    launch: {
      ...launch,
      program: { profile: launched(profile, job) },
      stdin: prompt(place?.diff ?? ""),
      pane: job.pane,
    },
  };
}

/** The hook that follows the task's outcome. */
export function closingHookOf(task: TaskInput): Assignment {
  const role = closingRole(task.facts);
  return shellOf(task, role, task.job.hooks[role] ?? "");
}

export function hasClosingHook({ job, facts }: TaskInput): boolean {
  return facts.workspace !== null && facts.ending?.status !== "cancelled" && Boolean(job.hooks[closingRole(facts)]);
}

/** The parts of a run's spec that follow from its being a shell command. */
export function shellSpec(title: string, budgets: Budgets) {
  const dialect = { like: null };
  return { agent: PLAIN, title: oneLine(title), dialect, model: null, budgets, prices: {}, sessionUsage: NO_USAGE };
}

/** Every run of a sandboxed task is confined, since its checks and hooks run what its agent wrote. */
export function confinementOf({ job, facts }: TaskInput): Confinement | undefined {
  if (!job.sandbox) return undefined;
  const branch = facts.workspace?.worktree?.branch ?? null;
  return { project: job.root, write: job.sandbox.write, read: [job.summaryFile], branch };
}

function launched(profile: Profile, { sandbox }: Job): Profile {
  return sandbox ? { ...profile, sandboxed: true } : profile;
}

/** `unwedge run -- COMMAND`, with no agent and no prompt, keeps the rights of whoever ran it. */
function isUsersCommand({ immediate, agents, prompt }: Job): boolean {
  return immediate && agents[0].name === PLAIN && !prompt;
}

function closingRole({ ending }: TaskFacts) {
  return ending?.status === "succeeded" ? "afterSuccess" : "afterFailure";
}

function shellOf(task: TaskInput, role: Role, shell: string): Assignment {
  const { job, facts } = task;
  const { run, attempt, workspace, ending } = facts;
  const env = {
    UNWEDGE_TASK_ID: job.borrowed?.taskId ?? job.id,
    UNWEDGE_TASK_TITLE: job.title,
    UNWEDGE_CALLER: usesModel(role) && !(role === "task" && isUsersCommand(job)) ? "agent" : "owner",
    UNWEDGE_ATTEMPT: String(job.borrowed?.attempt ?? attempt),
    UNWEDGE_ITERATION: String(facts.iteration),
    UNWEDGE_BRANCH: workspace?.worktree?.branch ?? "",
    UNWEDGE_REASON: (role === "afterFailure" && ending?.reason) || "",
    ...(role === "task" ? {} : { UNWEDGE_PROJECT: job.root, UNWEDGE_SUMMARY_FILE: job.summaryFile }),
  };
  return {
    spec: {
      ...shellSpec(job.titles[shell] ?? shell, job.stepBudgets),
      id: run?.id ?? "",
      taskId: job.id,
      role,
      attempt,
      host: job.host,
      cwd: workspace?.cwd ?? job.cwd,
      watchdog: job.watchdog,
    },
    launch: {
      program: { shell },
      stdin: "",
      owner: job.id,
      env,
      pane: null,
      // A host that has lost its loop must not go on spending for it.
      ...(job.lends && usesModel(role)
        ? { leaseMs: job.lends.leaseMs, leaseHolder: job.loop?.id }
        : { leaseMs: job.leaseMs }),
      sandbox: confinementOf(task),
    },
  };
}

/** Whether a run of this role costs money, which is then its task's. */
export function usesModel(role: Role): boolean {
  return role === "task" || role === "review";
}
