/** Names the task whose agent or reviewer is calling, URL-encoded. The client sends it by itself. */
export const TASK_HEADER = "unwedge-task";

/** For an agent that has asked for something that only the owner may do. */
export const REFUSED_TO_AGENT = [
  "Refused: you are working on a task that unwedge supervises, and only its user may start, change, approve or stop work.",
  "Do not look for another way. Go on with your task, and say in your final message what you need, or what should be done next.",
  "You may still look (`unwedge status`, `ls`, `logs`, `diff`), and run a command under the watchdog (`unwedge run -- COMMAND`).",
].join("\n");
