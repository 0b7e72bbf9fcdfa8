import type { Host } from "../../contract/status.ts";
import type { Engine } from "./engine.ts";
import { jobIdOf, pack, unpack } from "./packed.ts";

export const REPORT_MS = 2000;
const SILENT_AFTER_MS = 3 * REPORT_MS;
const FORGOTTEN_AFTER_MS = 7 * 86_400_000;

export type HostReport = Omit<Host, "ageMs">;

/** Each host keeps one job, which no worker takes, up to date with its report. */
export function publishReport(engine: Engine, report: HostReport): Promise<void> {
  return engine.call(async () => {
    const hosts = engine.queue<HostReport>("hosts");
    const jobId = jobIdOf(report.name);
    const job = await hosts.getJob(jobId);
    await (job ? job.updateData(pack(report)) : hosts.add("host", pack(report), { jobId }));
  });
}

export function readReports(engine: Engine): Promise<HostReport[]> {
  return engine.call(async () => {
    const hosts = engine.queue<HostReport>("hosts");
    const reports = (await hosts.getJobs(["wait"])).map(({ data }) => unpack(data));
    const forgotten = reports.filter((report) => withAge(report).ageMs > FORGOTTEN_AFTER_MS);
    await Promise.all(forgotten.map(({ name }) => hosts.remove(jobIdOf(name))));
    return reports.filter((report) => !forgotten.includes(report)).sort((a, b) => a.name.localeCompare(b.name));
  });
}

/** A report says how a host was. Once it is old, how the host is now is unknown. */
export function withAge(report: HostReport): Host {
  const ageMs = Date.now() - Date.parse(report.reportedAt);
  // A report from the future comes from a wrong clock, and says nothing of its own age.
  const silent = Math.abs(ageMs) > SILENT_AFTER_MS && report.state !== "stopped";
  return { ...report, ageMs: Math.max(0, ageMs), state: silent ? "unknown" : report.state };
}
