import type { Handlers } from "../handler.ts";
import type { Service } from "../service.ts";

export function controlHandlers({ control, status, caughtUp }: Service) {
  /** Waits for a command, and answers with the status that it led to. */
  const statusAfter = async (command: void | Promise<void>) => {
    await command;
    await caughtUp();
    return status();
  };
  return {
    startLoop: ({ body }) => control.startLoop(body),
    stopLoop: ({ body }) => statusAfter(control.stopLoop(body.now)),
    report: () => control.report(),
    pause: () => statusAfter(control.pause()),
    wake: () => statusAfter(control.wake()),
    resume: ({ body }) => statusAfter(control.resume(body)),
    stop: ({ body }) => statusAfter(control.stop(body.mode)),
    clean: async () => ({ worktrees: await control.clean() }),
  } satisfies Partial<Handlers>;
}
