import { execa } from "execa";
import { Refusal } from "../../protocol/refusal.ts";
import { shellLine } from "../../protocol/text.ts";
import { EXIT } from "../exit.ts";
import { connect, type Invocation } from "../invocation.ts";
import { say } from "../terminal.ts";

/** The daemon holds the task for as long as this process lives, so this process outlives the agent. */
export default async function takeover({ argument = "" }: Invocation): Promise<number> {
  const client = connect();
  const { taskId, cwd, command } = await client.takeOver((await client.lookUp(argument)).taskId, process.pid);
  const [program = "", ...args] = command;
  say(`The managed run has stopped. In ${cwd}: ${shellLine(command)}`);
  const session = execa(program, args, { cwd, stdio: "inherit", reject: false });
  // The terminal sends Ctrl-C to the agent by itself.
  process.on("SIGINT", () => {});
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => session.kill(signal));
  const { exitCode, code } = await session;
  if (code === "ENOENT") throw new Refusal(404, `${program} is not on PATH.`);
  say(`To hand the task back: unwedge retry ${shellLine([taskId])}`);
  return exitCode ?? EXIT.failed;
}
