import * as z from "zod";
import { Cleaned } from "../../contract/insight.ts";
import { LoopRequest, LoopSummary, Report } from "../../contract/loop.ts";
import { Status } from "../../contract/status.ts";
import { RetryRequest } from "../../contract/task.ts";
import type { Router } from "../router.ts";
import type { Service } from "../service.ts";

export function controlRoutes(router: Router, { control, status, caughtUp }: Service): void {
  /** A command that answers with the status that it leads to. */
  const command = <Body extends z.ZodType>(
    path: string,
    summary: string,
    body: Body,
    obey: (body: z.infer<Body>) => void | Promise<void>,
  ) =>
    router.add({ method: "post", path, summary, body, reply: Status }, async (call) => {
      await obey(call.body);
      await caughtUp();
      return status();
    });

  command("/pause", "Claim no more tasks. Those that run go on.", z.strictObject({}), () => control.pause());
  command("/wake", "Have a dormant daemon work its queue. A pause or a halt stays.", z.strictObject({}), () =>
    control.wake(),
  );
  command("/resume", "Claim tasks again, and go on with a halted loop.", RetryRequest, (body) => control.resume(body));
  command(
    "/loop/stop",
    "End the loop after its running iterations, or cancel those `now`.",
    z.strictObject({ now: z.boolean().default(false) }),
    ({ now }) => control.stopLoop(now),
  );
  command(
    "/stop",
    "Exit after the running tasks (`drain`), cancel them (`now`), or leave them to the next daemon (`leave`).",
    z.strictObject({ mode: z.enum(["drain", "now", "leave"]).default("drain") }),
    ({ mode }) => control.stop(mode),
  );

  router.add(
    { method: "post", path: "/loop", summary: "Start a loop.", body: LoopRequest, reply: LoopSummary, status: 202 },
    ({ body }) => control.startLoop(body),
  );

  router.add(
    {
      method: "get",
      path: "/report",
      summary: "The latest loop and its tasks; with no loop, the latest tasks.",
      reply: Report,
    },
    () => control.report(),
  );

  router.add(
    {
      method: "post",
      path: "/clean",
      summary: "Remove worktrees whose work has landed or is saved.",
      reply: z.object({ worktrees: z.array(Cleaned) }),
    },
    async () => ({ worktrees: await control.clean() }),
  );
}
