export type Tone = "red" | "green" | "yellow" | "cyan" | "dim" | "bold";

/** A piece of a line. Its text is untrusted, and control codes are removed when it is drawn. */
export interface Cell {
  text: string;
  tone?: Tone;
  /** In columns. Without one, the cell takes what is left of the line. */
  width?: number;
}

const TONES: Record<string, Tone> = {
  ...{ progressing: "green", succeeded: "green", up: "green" },
  ...{ wedged: "red", killed: "red", failed: "red", unknown: "red" },
  ...{ spawning: "yellow", "first-token": "yellow", cancelled: "yellow", degraded: "yellow", draining: "yellow" },
};

/** The state of a run, a task or a host, in its colour. */
export function stateCell(state: string): Cell {
  return { text: state, tone: TONES[state] };
}
