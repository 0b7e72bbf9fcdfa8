import type { Run } from "../../../contract/run.ts";

/** Each tone has a sign of its own, so that colour is never the only signal. */
const SIGNS = { idle: "○", busy: "●", good: "✓", warn: "▲", bad: "✕", unknown: "?" };

export type Tone = keyof typeof SIGNS;

const TONES: Record<string, Tone> = {
  progressing: "busy",
  running: "busy",
  succeeded: "good",
  up: "good",
  live: "good",
  wedged: "warn",
  waiting: "warn",
  degraded: "warn",
  stale: "warn",
  killed: "bad",
  failed: "bad",
  unknown: "unknown",
};

export function Badge({ word, tone = toneOf(word) }: { word: string; tone?: Tone }) {
  return (
    <span class={`badge ${tone}`}>
      <Sign tone={tone} />
      {word}
    </span>
  );
}

export function Sign({ tone }: { tone: Tone }) {
  return (
    <span class={`sign ${tone}`} aria-hidden="true">
      {SIGNS[tone]}
    </span>
  );
}

export function toneOf(word: string): Tone {
  return TONES[word] ?? "idle";
}

/** The word and tone of a run's badge. A live run on a host that has stopped reporting is `unknown`. */
export function standingOf(run: Run, hostSilent = false): { word: string; tone: Tone } {
  if (hostSilent && !run.outcome) return { word: "unknown", tone: "unknown" };
  if (run.activity === "stopping" && !run.outcome && run.state !== "wedged") return { word: "stopping", tone: "warn" };
  if (run.activity === "rescuing" && !run.outcome) return { word: "rescuing", tone: "warn" };
  const word = run.reason === "cancelled" ? run.reason : (run.outcome ?? run.state);
  if (word !== "progressing") return { word, tone: toneOf(word) };
  return { word: run.activity ?? word, tone: run.attention ? "warn" : "busy" };
}
