import { connect, type Invocation } from "../invocation.ts";
import { reportLines } from "../report.ts";
import { print, printJson } from "../terminal.ts";

export default async function report({ options }: Invocation): Promise<undefined> {
  const report = await connect().report();
  if (options.json) printJson(report);
  else print(...reportLines(report));
}
