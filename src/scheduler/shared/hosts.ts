import type { Host } from "../../contract/status.ts";
import type { Board } from "./board.ts";

export const REPORT_MS = 2000;
const SILENT_AFTER_MS = 3 * REPORT_MS;
const FORGOTTEN_AFTER_MS = 7 * 86_400_000;

export type HostReport = Omit<Host, "ageMs">;

export async function readReports(board: Board<HostReport>): Promise<HostReport[]> {
  const reports = await board.all();
  const forgotten = reports.filter((report) => withAge(report).ageMs > FORGOTTEN_AFTER_MS);
  await Promise.all(forgotten.map(({ name }) => board.remove(name)));
  return reports.filter((report) => !forgotten.includes(report)).sort((a, b) => a.name.localeCompare(b.name));
}

/** A report says how a host was. Once it is old, how the host is now is unknown. */
export function withAge(report: HostReport): Host {
  const ageMs = Date.now() - Date.parse(report.reportedAt);
  // A report from the future comes from a wrong clock, and says nothing of its own age.
  const silent = Math.abs(ageMs) > SILENT_AFTER_MS && report.state !== "stopped";
  return { ...report, ageMs: Math.max(0, ageMs), state: silent ? "unknown" : report.state };
}
