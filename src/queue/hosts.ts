import type { Host } from "../protocol/status.ts";
import type { Engine } from "./engine.ts";

export const REPORT_MS = 2000;
const SILENT_AFTER_MS = 3 * REPORT_MS;
const FORGOTTEN_AFTER_MS = 7 * 86_400_000;

export type HostReport = Omit<Host, "ageMs">;

/** Each host keeps one job, which no worker takes, up to date with its report. */
export function publishReport(engine: Engine, report: HostReport): Promise<void> {
  return engine.call(async () => {
    const hosts = engine.queue("hosts");
    const jobId = `h${report.name}`;
    const job = await hosts.getJob(jobId);
    await (job ? job.updateData(report) : hosts.add("host", report, { jobId }));
  });
}

export function readReports(engine: Engine): Promise<HostReport[]> {
  return engine.call(async () => {
    const jobs = await engine.queue("hosts").getJobs(["wait"]);
    const forgotten = jobs.filter(({ data }) => Date.now() - Date.parse(data.reportedAt) > FORGOTTEN_AFTER_MS);
    await Promise.all(forgotten.map((job) => job.remove()));
    return jobs.map(({ data }) => data);
  });
}

/** A report says how a host was. Once it is old, how the host is now is unknown. */
export function withAge(report: HostReport): Host {
  const ageMs = Math.max(0, Date.now() - Date.parse(report.reportedAt));
  return { ...report, ageMs, state: ageMs > SILENT_AFTER_MS && report.state !== "stopped" ? "unknown" : report.state };
}
