// Each export is the handler of the route of its name. The compiler tells if one is missing.

export * from "./answer.ts";
export * from "./approve.ts";
export { cancel } from "./cancel.ts";
export * from "./clean.ts";
export * from "./diff.ts";
export * from "./dismiss.ts";
export * from "./loop.ts";
export * from "./pause.ts";
export * from "./read-plan.ts";
export * from "./read-runs.ts";
export * from "./read-status.ts";
export * from "./read-tasks.ts";
export * from "./report.ts";
export * from "./resume.ts";
export * from "./retry.ts";
export * from "./set.ts";
export { spawn } from "./spawn.ts";
export * from "./stop.ts";
export { submit } from "./submit.ts";
export * from "./take-over.ts";
export * from "./tell.ts";
export * from "./undo.ts";
