import { expect, test } from "vitest";
import { forwarding } from "../../src/commands/forward.ts";

test.each([
  ["of the shared loop goes to its owner, though the last owner listed it", "shared", "owner"],
  ["of another loop goes to the host that listed it", "local", "lister"],
  ["of no loop goes to the host that listed it", null, "lister"],
])("a command for a task %s", async (_, loopId, host) => {
  const project = { host: "here", store: { tasks: { get() {} } }, queues: { isHome: () => false } };
  const fleet = {
    queue: { get: async () => undefined },
    listed: { get: async () => ({ host: "lister", loopId }) },
    readLoop: async () => ({ host: "owner", loop: { id: "shared" } }),
    call: async (to) => to,
  };
  const { approve } = forwarding(project, fleet, { approve: () => "here" });
  expect(await approve({ params: { id: "task" } })).toBe(host);
});
