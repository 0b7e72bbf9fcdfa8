import { connect, type Invocation } from "../invocation.ts";
import { reportLines } from "../report.ts";
import { print, printJson } from "../terminal.ts";

export default async function report({ options }: Invocation<{ json?: boolean; night?: number }>): Promise<undefined> {
  const client = connect();
  const [report, status] = await Promise.all([client.report({ night: options.night }), client.status()]);
  if (options.json) printJson(report);
  else print(...reportLines(report, status));
}
