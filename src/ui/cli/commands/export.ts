import { connect, type Invocation, runNamed } from "../invocation.ts";
import { write } from "../terminal.ts";

export default async function exportRun({ argument }: Invocation): Promise<undefined> {
  const client = connect();
  const { body } = await client.recording((await runNamed(client, argument)).id);
  for await (const chunk of body) await write(process.stdout, chunk);
}
