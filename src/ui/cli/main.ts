import { CommanderError } from "commander";
import { API_VERSION, findDaemon } from "../../client/address.ts";
import { Unreachable } from "../../client/client.ts";
import { codeOf, messageOf, Refusal } from "../../contract/refusal.ts";
import { isReplacedByUpgrade } from "../../os/install.ts";
import { findProject } from "../../os/project.ts";
import { EXIT } from "./exit.ts";
import { program } from "./program.ts";
import { complain } from "./terminal.ts";

const UPGRADED = "unwedge was upgraded while this command ran. Run it again: the work that it started goes on.";

export async function main(argv: string[]): Promise<never> {
  // Exit quietly when the reader of a pipe has gone, as with `| head`. The daemon goes on watching any run.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? EXIT.brokenPipe : EXIT.failed));
  }
  const code = await inDirectory(argv).catch(exitCodeOf);
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
  );
  process.exit(code);
}

/** Obeys each `-C DIR` before the command, as git does. */
async function inDirectory(argv: string[]): Promise<number> {
  const [flag, dir, ...rest] = argv;
  if (flag !== "-C") return program(argv);
  if (dir === undefined) throw new Refusal(400, "Expected a directory after -C.");
  try {
    process.chdir(dir || ".");
  } catch (error) {
    throw new Refusal(
      400,
      `Cannot change to ${dir}: ${codeOf(error) === "ENOENT" ? "there is no such directory" : codeOf(error)}.`,
    );
  }
  process.env.PWD = process.cwd();
  return inDirectory(rest);
}

async function exitCodeOf(error: unknown): Promise<number> {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  complain(isReplacedByUpgrade(error) ? UPGRADED : messageOf(error));
  if (error instanceof Unreachable) return EXIT.noDaemon;
  await pointOutOlderDaemon().catch(() => {});
  return error instanceof Refusal && (error.status === 400 || error.status === 413) ? EXIT.usage : EXIT.failed;
}

/** A daemon that has run since before an upgrade lacks routes and fields, which can make any command fail. */
async function pointOutOlderDaemon(): Promise<void> {
  const presence = await findDaemon(findProject().stateDir);
  if (presence.daemon !== "running" || (presence.address.api ?? 1) >= API_VERSION) return;
  complain(
    `The daemon is from an earlier release. End it with \`kill ${presence.address.pid}\`, and start it again. Its workers go on, and are adopted.`,
  );
}
