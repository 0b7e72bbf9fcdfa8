import { type Tone, toneOf } from "../format/tone.ts";

/** A piece of a line. Its text is untrusted, and control codes are removed when it is drawn. */
export interface Cell {
  text: string;
  tone?: Tone;
  /** In columns. Without one, the cell takes what is left of the line. */
  width?: number;
}

/** The state of a run, a task or a host, in its colour. */
export function stateCell(state: string): Cell {
  return { text: state, tone: toneOf(state) };
}
