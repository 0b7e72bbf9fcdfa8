import { LIMITS } from "../../../contract/limits.ts";
import { readUserInput } from "../../../os/files.ts";
import { findProject } from "../../../os/project.ts";
import { stagesOf } from "../../../plan/forecast.ts";
import { nearestBefore } from "../../../plan/graph.ts";
import { type ItemSettings, isDone, type Skipped, type Unit } from "../../../plan/model.ts";
import { readPlan, refuseUnknownAgents } from "../../../plan/plan.ts";
import { ConfigFile } from "../../../settings/config-file.ts";
import { agentNames } from "../../../settings/resolve.ts";
import { pastItems } from "../../../store/peek.ts";
import { oneLine, plainText, plural } from "../../../text/text.ts";
import { forecastLines, forecastOf } from "../forecast.ts";
import type { Invocation } from "../invocation.ts";
import { paint, print, printJson, table } from "../terminal.ts";

interface Shown extends Partial<ItemSettings> {
  /** Its place in this listing. A loop gives its tasks ids of their own. */
  id: string;
  title: string;
  prompt: string;
  after: string[];
  line: number;
}

type Call = Invocation<{ json?: boolean; brief?: boolean }, { unit?: Unit; concurrency?: number; verify?: string }>;

/** Shows what `loop --plan` would give to an agent. It needs no daemon, and changes nothing. */
export default async function plan({ argument: file = "", settings, options }: Call): Promise<undefined> {
  const { root, stateDir } = findProject();
  const config = await new ConfigFile(root).refresh();
  const ofLoop = config.loop;
  const text = await readUserInput(file, LIMITS.planBytes, true);
  const { tasks: all, skipped } = await readPlan(text, file, { unit: settings.unit ?? ofLoop?.unit });
  refuseUnknownAgents(all, text, file, agentNames(config));
  const open = all.filter(({ entry }) => !isDone(text, entry));
  const ids = new Map(open.map((task, at) => [task, String(at + 1)]));
  const tasks = open.map(
    (task, at): Shown => ({
      id: String(at + 1),
      title: task.title,
      prompt: options.brief && !options.json ? "" : task.prompt(text, file),
      after: nearestBefore(task, (earlier) => ids.get(earlier)),
      line: task.entry.line,
      ...task.settings,
      verify: task.settings.verify.length > 0 ? task.settings.verify : undefined,
    }),
  );
  const forecast = forecastOf(
    stagesOf(all, (task) => ids.has(task)),
    {
      concurrency: settings.concurrency ?? ofLoop?.concurrency ?? config.concurrency ?? 1,
      verify: settings.verify ?? ofLoop?.verify ?? config.verify,
      past: pastItems(stateDir),
    },
  );
  if (options.json) return void printJson({ tasks, skipped, forecast });

  const rows = tasks.map(({ id, line, after, title }) => [id, String(line), ranges(after) || "-", title]);
  const totals = `${plural(tasks.length, "task")} to run · ${all.length - tasks.length} done · ${skipped.length} passed over`;
  const most = Number(ofLoop?.maxIterations);
  const blocks = [
    ...(options.brief ? [] : tasks.map(promptLines)),
    tasks.length > 0 ? table(["TASK", "LINE", "AFTER", "WORK"], rows) : [],
    settingLines(tasks),
    skippedLines(skipped),
    [
      totals,
      ...(tasks.length > 0 ? forecastLines(forecast) : []),
      ...forecast.warnings.map((warning) => paint("yellow", plainText(warning))),
      ...(tasks.length > most ? [`A loop stops after ${most}. Give --max-iterations off to run them all.`] : []),
    ],
  ];
  print(blocks.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n"));
}

function promptLines({ id, line, prompt }: Shown): string[] {
  return [paint("bold", `Prompt of task ${id} (line ${line}):`), plainText(prompt).replace(/^(?=.)/gm, "    ")];
}

function settingLines(tasks: Shown[]): string[] {
  const lines = tasks.flatMap(({ id, verify = [], agent, model }) => {
    const settings = [agent && `agent: ${agent}`, model && `model: ${model}`, ...verify.map((one) => `verify: ${one}`)];
    return settings.flatMap((setting) => (setting ? `  task ${id}, ${plainText(setting)}` : []));
  });
  return lines.length > 0 ? [paint("bold", "Settings of their own:"), ...lines] : [];
}

function skippedLines(skipped: Skipped[]): string[] {
  const lines = skipped.map(({ line, text, reason }) => `  line ${line}, "${oneLine(text, 50)}": ${reason}`);
  return lines.length > 0 ? [paint("yellow", "Passed over:"), ...lines] : [];
}

/** Writes 1, 2, 3, 7 as "1-3, 7". */
function ranges(ids: string[]): string {
  const numbers = new Set(ids.map(Number).sort((a, b) => a - b));
  const lastFrom = (first: number) => {
    let last = first;
    while (numbers.has(last + 1)) last++;
    return last;
  };
  const firsts = [...numbers].filter((number) => !numbers.has(number - 1));
  return firsts.map((first) => (numbers.has(first + 1) ? `${first}-${lastFrom(first)}` : first)).join(", ");
}
