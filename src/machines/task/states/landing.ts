import { succeed } from "../actions.ts";
import { taskSetup } from "../setup.ts";
import { merge } from "./merging.ts";
import { pullRequest } from "./pull-request.ts";

/** Puts work that has passed its gates where it is to go. Work in place, or that is kept on its branch, is there. */
export const landing = taskSetup.createStateConfig({
  id: "landing",
  meta: { stage: "landing" },
  initial: "starting",
  states: {
    starting: {
      always: [
        { guard: "merges", target: "merge" },
        { guard: "awaitsChecks", target: "pullRequest.watching" },
        { guard: "opensPullRequest", target: "pullRequest" },
        { target: "#closing", actions: succeed },
      ],
    },
    merge,
    pullRequest,
  },
});
