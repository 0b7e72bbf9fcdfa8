import { oneLine, someOf } from "../../text/text.ts";
import { failedAs, type TaskFacts } from "../task/record.ts";
import type { Gate } from "./gate.ts";
import { sendBackThenHold } from "./send-back.ts";

/** The work takes no other open item out of the plan. The loop would end as done without it. */
export const plan: Gate = {
  name: "plan",
  appliesTo: ({ job, facts }) => job.land !== "keep" && removedBy(facts).length > 0,
  canBeOverruled: true,
  judge(task) {
    const objection = `it took other open items out of the plan: ${someOf(removedBy(task.facts), 10)}`;
    return sendBackThenHold(
      task,
      failedAs("protected", objection, "items-removed"),
      `The previous attempt was sent back: ${objection}. Put them back as they were, and keep the rest of your work. If they really should go, leave them out and say why: a person will then decide.`,
    );
  },
};

function removedBy({ change }: TaskFacts): string[] {
  const titles = (change?.notices ?? []).flatMap((notice) => (notice.kind === "items-removed" ? notice.titles : []));
  return titles.map((title) => `"${oneLine(title, 80)}"`);
}
