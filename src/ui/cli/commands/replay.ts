import { existsSync } from "node:fs";
import { basename } from "node:path";
import { textOf } from "../../../client/client.ts";
import { LIMITS } from "../../../contract/limits.ts";
import { PLAIN } from "../../../contract/plain-command.ts";
import { Refusal } from "../../../contract/refusal.ts";
import { NO_USAGE } from "../../../contract/usage.ts";
import { explain } from "../../../inspect/explain.ts";
import { isLiveRecording, parseRecording, type Recording, recogniseAgent } from "../../../inspect/recording.ts";
import { replay } from "../../../inspect/replay.ts";
import { readUserInput } from "../../../os/files.ts";
import { findProject } from "../../../os/project.ts";
import { BUDGET_NAMES } from "../../../settings/budgets.ts";
import { ConfigFile } from "../../../settings/config-file.ts";
import { resolveProfile } from "../../../settings/resolve.ts";
import type { Settings } from "../../../settings/schema.ts";
import { formatDuration } from "../../../text/units.ts";
import { explanationLines } from "../../format/explanation.ts";
import { connect, type Invocation, runNamed } from "../invocation.ts";
import { print, printJson } from "../terminal.ts";

export default async function replayRun({
  argument = "",
  settings,
  options,
}: Invocation<{ json?: boolean; agent?: string }, Settings>): Promise<undefined> {
  const { recording, id, title, startedAt } = await load(argument);
  const config = await new ConfigFile(findProject().root).refresh();
  const recorded = options.agent ? undefined : recording.end.settings;
  const agent = options.agent ?? (recorded ? recorded.dialect.like : recogniseAgent(recording)) ?? PLAIN;
  // `acp` is no built-in agent, but a recording can be of one that is like it.
  const agents = { acp: { like: "acp" as const }, ...config.agents };
  const profile = resolveProfile(
    { ...settings, agent, command: [agent] },
    { config: options.agent ? config : { ...config, agents }, serve: {} },
  );
  // A recording that unwedge made holds the run's settings. Those are used, except where a flag overrides one.
  const budgets = { ...profile.budgets };
  for (const name of BUDGET_NAMES)
    if (recorded && settings.budgets?.[name] === undefined) budgets[name] = recorded.budgets[name];
  const { progress = recorded?.dialect.progress, ignore = recorded?.dialect.ignore } = settings;
  const live = isLiveRecording(recording, profile.dialect.like);
  const dialect = recorded ? { ...recorded.dialect, progress, ignore } : { ...profile.dialect, live };
  const named = { id, title, agent: options.agent ?? recording.end.agent ?? agent, model: null };
  const spec = {
    ...named,
    dialect,
    budgets,
    prices: config.prices ?? {},
    sessionUsage: recorded?.sessionUsage ?? NO_USAGE,
  };

  const run = await replay(recording, spec, startedAt);
  const { cutOff, t } = recording.end;
  if (cutOff && (run.end?.ms ?? Infinity) > t) {
    run.warnings.push(
      `The run was cut off at ${formatDuration(t)}. What it would have done next is unknown; the replay takes it as silent from there.`,
    );
  }
  const ms = run.end?.ms ?? t;
  const explanation = explain(run, { now: ms, epoch: startedAt + ms });
  if (options.json) printJson(explanation.run);
  else print(...explanationLines(explanation));
}

async function load(name: string): Promise<{ recording: Recording; id: string; title: string; startedAt: number }> {
  if (existsSync(name) || /\/|\.jsonl?$/.test(name)) {
    const recording = parseRecording(await readUserInput(name, LIMITS.recordingBytes), name);
    return { recording, id: "replay", title: basename(name), startedAt: Date.now() };
  }
  const client = connect();
  const { id, title, startedAt } = await runNamed(client, name);
  const text = await textOf((await client.recording(id)).body, LIMITS.recordingBytes).catch((error) => {
    throw error instanceof RangeError
      ? new Refusal(413, `Run ${id} printed too much to replay: the limit is 256 MiB.`)
      : error;
  });
  return { recording: parseRecording(text, id), id, title, startedAt: Date.parse(startedAt) };
}
