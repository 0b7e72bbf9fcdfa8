import { explanationLines } from "../../format/explanation.ts";
import { connect, type Invocation, runNamed } from "../invocation.ts";
import { print, printJson } from "../terminal.ts";

export default async function explain({ argument, options }: Invocation): Promise<undefined> {
  const client = connect();
  const explanation = await client.explain((await runNamed(client, argument)).id);
  if (options.json) printJson(explanation);
  else print(...explanationLines(explanation));
}
