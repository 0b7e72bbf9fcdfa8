import { spawn } from "node:child_process";
import type { Connection } from "../../../client/connection.ts";
import { findProgram } from "../../../os/files.ts";
import { connection, type Invocation } from "../invocation.ts";
import { print, say } from "../terminal.ts";

export default async function open({
  options,
}: Invocation<{ print?: boolean; readOnly?: boolean }>): Promise<undefined> {
  await openDashboard(connection(), Boolean(options.print), options.readOnly);
}

/** Opens and prints a sign-in link. Its one-time ticket is in the URL's fragment, which no server or log sees. */
export async function openDashboard(daemon: Connection, printOnly: boolean, readOnly = false): Promise<void> {
  const { ticket } = await daemon.client.ticket({ readOnly });
  const link = `${(await daemon.address()).url}/#ticket=${ticket}`;
  const opener = findProgram(
    process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open"),
    process.env.PATH,
  );
  if (opener && !printOnly)
    spawn(opener, [link], { detached: true, stdio: "ignore" })
      .on("error", () => {})
      .unref();
  if (!printOnly)
    say(
      `${opener ? "If no browser opens, use" : "No browser was found. Open"} this link. It works once, within a minute.`,
    );
  print(link);
}
