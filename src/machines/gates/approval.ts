import type { Gate } from "./gate.ts";

/** Only a person passes this gate, with `approve`, or fails it, with `kill`. */
export const approval: Gate = {
  name: "approval",
  appliesTo: ({ job }) => job.approve,
  judge: () => ({ result: "hold", objection: null }),
};
