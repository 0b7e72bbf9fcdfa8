import { type Gate, pass } from "./gate.ts";

/** The plan still asks for the work. If it does not, only a person can say whether the work is wanted. */
export const item: Gate = {
  name: "item",
  appliesTo: ({ job, facts }) =>
    Boolean(job.planItem && facts.workspace?.worktree) && job.land !== "keep" && facts.landings.length === 0,
  subject: ({ id, item }) => `${id} ${item}`,
  canBeOverruled: true,
  judge({ work, facts }) {
    if (work.item === "gone")
      return { result: "hold", objection: "its item has been reworded, or taken out of the plan" };
    // An item that is added to while it runs stays unticked, and its next task goes on from this work.
    if (work.item === "edited" && facts.round > 0)
      return { result: "hold", objection: "its item has been edited since the work was done" };
    return pass("its item is still in the plan");
  },
};
