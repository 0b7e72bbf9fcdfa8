/**
 * A stand-in for a promise or a child machine, with no microtasks, so that a whole test runs in one call.
 * It ends on `resolve` and throws on `reject`. `begin` is called as it starts.
 */
export function effect(begin = () => {}) {
  return {
    getInitialSnapshot: (_, input) => ({ status: "active", context: input, children: {}, can: () => false }),
    getPersistedSnapshot: (snapshot) => snapshot,
    start({ context }, { self }) {
      const active = () => self.getSnapshot().status === "active";
      begin(context, { active, resolve: (output) => active() && self.send({ type: "resolve", output }) });
    },
    transition(snapshot, event) {
      if (event.type === "reject") throw event.error;
      if (event.type === "resolve") return { ...snapshot, status: "done", output: event.output };
      return event.type === "xstate.stop" ? { ...snapshot, status: "stopped" } : snapshot;
    },
  };
}
