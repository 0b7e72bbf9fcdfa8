import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as z from "zod";
import { codeOf } from "../contract/refusal.ts";
import { shareCalls } from "../os/share-calls.ts";
import type { Env } from "../secrets/environments.ts";
import { CALL_TIMEOUT_MS, labelOf, type Multiplexer } from "./multiplexer.ts";

const OLDEST_PROTOCOL = 20;
/** herdr drops reports under the name of an agent that it does not itself detect in the pane, so we use our own. */
const NAME = "unwedge";

const Reply = z.object({
  result: z.unknown().optional(),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
});
const Pong = z.object({ version: z.string(), protocol: z.number() });
const Workspace = z.object({ workspace_id: z.string(), label: z.string().nullish() });
const Pane = z.object({ pane_id: z.string(), label: z.string().nullish() });

export function herdrSocket(env: Env): string {
  const config = join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), ".config"), "herdr");
  const session = env.HERDR_SESSION && env.HERDR_SESSION !== "default" ? join("sessions", env.HERDR_SESSION) : "";
  return env.HERDR_SOCKET_PATH || join(config, session, "herdr.sock");
}

/** Resolves to the server's version, if its protocol is one that we speak. */
export async function pingHerdr(socket: string): Promise<string> {
  const { version, protocol } = await callHerdr(socket, "ping", {}, Pong);
  if (protocol < OLDEST_PROTOCOL)
    throw new Error(`herdr ${version} speaks protocol ${protocol}, and ${OLDEST_PROTOCOL} or later is needed`);
  return version;
}

/** A tab for each run, in the workspace `unwedge`. */
export function herdr(socket: string): Multiplexer {
  const call = <T>(method: string, params: object, result: z.ZodType<T>) => callHerdr(socket, method, params, result);
  const panes = shareCalls(() =>
    pingHerdr(socket).then(() => call("pane.list", {}, z.object({ panes: z.array(Pane) }))),
  );
  const agents = shareCalls(() => call("agent.list", {}, z.object({ agents: z.array(Pane) })));
  const workspace = shareCalls(async () => {
    const { workspaces } = await call("workspace.list", {}, z.object({ workspaces: z.array(Workspace) }));
    const existing = workspaces.find(({ label }) => label === NAME);
    return (
      existing ??
      (await call("workspace.create", { label: NAME, focus: false }, z.object({ workspace: Workspace }))).workspace
    );
  });
  // A report's number must be above the pane's last, even one that an earlier daemon sent, so it follows the clock.
  let seq = 0;
  const report = (pane_id: string) => {
    seq = Math.max(seq + 1, Date.now());
    return { pane_id, source: NAME, agent: NAME, seq };
  };
  return {
    visibility: "herdr-pane",
    find: async (runId) =>
      (await panes()).panes.flatMap(({ pane_id, label }) => (label === labelOf(runId) ? pane_id : [])),
    async open(runId, command) {
      const label = labelOf(runId);
      const { workspace_id } = await workspace();
      const params = { workspace_id, tab_label: label, focus: false, root: { type: "pane", label, command } };
      return (await call("layout.apply", params, z.object({ layout: z.object({ root: Pane }) }))).layout.root.pane_id;
    },
    async report(pane, runId, { state, blocked }) {
      const shown = { state: blocked || state === "wedged" ? "blocked" : "working", message: `${runId}: ${state}` };
      await call("pane.report_agent", { ...report(pane), ...shown }, z.unknown());
      // herdr answers "ok" to a report that it ignores.
      if (!(await agents()).agents.some(({ pane_id }) => pane_id === pane))
        throw new Error("herdr does not list the worker as an agent");
    },
    async finish(pane, keep) {
      try {
        await call("pane.release_agent", report(pane), z.unknown());
      } finally {
        if (!keep) await call("pane.close", { pane_id: pane }, z.unknown());
      }
    },
  };
}

/** herdr takes one request on each connection. */
async function callHerdr<T>(path: string, method: string, params: object, result: z.ZodType<T>): Promise<T> {
  const socket = connect({ path, signal: AbortSignal.timeout(CALL_TIMEOUT_MS) });
  try {
    const line = await new Promise<string>((resolve, reject) => {
      createInterface(socket)
        .once("line", resolve)
        .once("close", () => resolve(""))
        .on("error", reject);
      socket.on("error", reject).write(`${JSON.stringify({ id: method, method, params })}\n`);
    });
    const reply = Reply.parse(JSON.parse(line));
    if (reply.error) throw new Error(`herdr refused ${method}: ${reply.error.message}`);
    return result.parse(reply.result);
  } catch (error) {
    if (error instanceof z.ZodError || error instanceof SyntaxError)
      throw new Error(`herdr's reply to ${method} was not understood`);
    if (codeOf(error) === "ABORT_ERR") throw new Error(`herdr did not answer within ${CALL_TIMEOUT_MS / 1000}s`);
    throw codeOf(error) ? new Error(`no herdr server is listening at ${path}`) : error;
  } finally {
    socket.destroy();
  }
}
