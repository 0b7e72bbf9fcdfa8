// A live session: a two-way channel to an agent, over its stdin and stdout.

/** A person's answer to a request, or ours when none came. */
export type Answer =
  { kind: "allow" } | { kind: "deny"; reason: string; byPerson?: true } | { kind: "text"; text: string };

/** Something that the agent has asked, and waits for. `text` is the whole call or question, masked. */
export interface OpenRequest {
  id: string;
  kind: "permission" | "question";
  text: string;
}

/** What the worker can say in a live session. */
export type LiveInput =
  /** Opens the session, new or resumed, and sends its first message. */
  | { type: "start"; id: string; text: string }
  /** With `interrupt`, the present turn is ended first. */
  | { type: "message"; id: string; text: string; interrupt: boolean }
  | { type: "answer"; requestId: string; answer: Answer };

/** `held`: not written yet. `written`: on its way to the agent. `seen`: the agent has given its receipt. */
export type Delivery = "held" | "written" | "seen";
