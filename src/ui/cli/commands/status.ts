import { findDaemon } from "../../../client/address.ts";
import { Connection } from "../../../client/connection.ts";
import type { Host, Status } from "../../../contract/status.ts";
import { findProject } from "../../../os/project.ts";
import { plainText, plural } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import { scheduleLines, windowLines } from "../../format/clock.ts";
import { requestLines } from "../../format/live.ts";
import { mergeQueueLines } from "../../format/merge-queue.ts";
import { spendOf } from "../../format/run.ts";
import { activeOf, alertsOf, troublesOf } from "../../format/status.ts";
import { EXIT } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { workerTable } from "../tables.ts";
import { paint, print, printJson, tone } from "../terminal.ts";

/** How long to wait for the daemon. It leaves time to start and to read the disk, and still answer within 3 s. */
const TIMEOUT_MS = 1800;

export default async function status({
  options,
}: Invocation<{ json?: boolean; check?: boolean; all?: boolean }>): Promise<number> {
  const project = findProject();
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const presence = await findDaemon(project.stateDir, TIMEOUT_MS);
  const client = presence.daemon === "running" ? new Connection(project, "never", presence.address).client : null;
  const live = await client?.status({ signal }).catch(() => null);
  if (!client || !live) {
    const { absence } = await import("../absence.ts");
    const { facts, lines } = await absence(project, presence.daemon === "stopped" ? null : presence.address.pid);
    if (options.json) printJson(facts);
    else print(...(options.check ? lines.slice(0, 1) : lines));
    return EXIT.noDaemon;
  }

  const hosts = options.all ? (await client.hosts()).hosts : undefined;
  const troubles = troublesOf(live, hosts ?? []);
  if (options.json) printJson({ daemon: "running", ...live, hosts });
  else if (options.check) print(troubles.length > 0 ? plainText(troubles.join("; ")) : `ok: ${summaryOf(live)}`);
  else print(...overview(live, hosts ?? []), ...(hosts?.flatMap(hostLines) ?? workerLines(live.workers)));
  return options.check && troubles.length > 0 ? EXIT.failed : 0;
}

function summaryOf({ loop, runs, queue, lastLoop }: Status): string {
  const counts = `${activeOf(runs)} · ${queue.pending} queued · ${queue.done} done`;
  const { total, done, failed } = lastLoop?.progress ?? {};
  const plan = total === undefined ? "" : ` · plan: ${done} of ${total} done${failed ? `, ${failed} failed` : ""}`;
  return `iteration ${loop.iteration} · phase ${loop.phase} · ${counts}${plan}`;
}

function overview(live: Status, hosts: Host[]): string[] {
  const { loop, uptimeMs, usage } = live;
  const alerts = alertsOf(live, hosts, Date.now());
  const waitsForResume = alerts.some(({ kind }) => kind === "paused" || kind === "halted" || kind === "dormant");
  const notes = [...alerts.map(({ text }) => text), ...(waitsForResume ? ["To go on: unwedge resume"] : [])];
  return [
    [`Daemon ${tone("running")} (pid ${loop.pid}, up ${formatDuration(uptimeMs)})`, summaryOf(live), spendOf(usage)]
      .filter(Boolean)
      .join(" · "),
    ...scheduleLines(live.lastLoop, Date.now()),
    ...windowLines(live, Date.now()),
    ...notes.map((note) => paint("yellow", plainText(note))),
    ...mergeQueueLines(live.mergeQueue),
  ];
}

function workerLines(workers: Status["workers"]): string[] {
  return workers.length > 0 ? ["", ...workerTable(workers, Date.now()), ...workers.flatMap(askingLines)] : [];
}

function askingLines(run: Status["workers"][number]): string[] {
  return (run.requests ?? []).flatMap((request) => [
    "",
    ...requestLines(run, request).map((line) => paint("yellow", line)),
  ]);
}

function hostLines({ name, state, ageMs, agents, workers }: Host): string[] {
  const had = state === "unknown" ? `; it then had ${plural(workers.length, "worker")}` : "";
  const head = `Host ${paint("bold", plainText(name))}: ${tone(state)}, reported ${formatDuration(ageMs)} ago${had} · runs ${plainText(agents.join(", "))}`;
  return ["", head, ...(state === "unknown" ? [] : workerLines(workers).slice(1))];
}
