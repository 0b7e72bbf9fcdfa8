import { createContext, Script } from "node:vm";

/** The longest that matching may hold the event loop at a stretch. */
const TIMEOUT_MS = 100;
/** After this many timeouts, a pattern is not tried again until `REST_MS` after the first of them. */
const MOST_TIMEOUTS = 4;
const REST_MS = 60_000;

/** A user's regular expression, which cannot stall the daemon however slow it is on some line. */
export class Pattern {
  readonly #regex: RegExp;
  readonly #onGiveUp: () => void;
  #timeouts = { count: 0, since: 0 };

  constructor(source: string, onGiveUp: () => void) {
    // A leading `.*` changes nothing in a search, but makes its time quadratic in the length of the line.
    this.#regex = new RegExp(source.replace(/^\.\*\??/, ""));
    this.#onGiveUp = onGiveUp;
  }

  /** Whether each line matches. The answer is null for a line on which the pattern had to be given up. */
  testAll(lines: string[]): (boolean | null)[] {
    const answers: (boolean | null)[] = [];
    const testRest = () => {
      while (answers.length < lines.length) answers.push(this.#test(lines[answers.length] ?? ""));
    };
    let interruptedAt = -1;
    while (answers.length < lines.length && !this.#isResting() && !finishesInTime(testRest)) {
      if (this.#timeouts.count++ === 0) this.#timeouts.since = performance.now();
      // The first timeout may be the fault of earlier lines, or of a busy machine, so a line gets a second try.
      if (interruptedAt === answers.length) answers.push(null);
      else interruptedAt = answers.length;
    }
    while (answers.length < lines.length) answers.push(null);
    if (answers.includes(null)) this.#onGiveUp();
    return answers;
  }

  #isResting(): boolean {
    if (performance.now() - this.#timeouts.since > REST_MS) this.#timeouts.count = 0;
    return this.#timeouts.count >= MOST_TIMEOUTS;
  }

  #test(line: string): boolean | null {
    try {
      return this.#regex.test(line);
    } catch {
      return null; // Its backtracking has overflowed the stack.
    }
  }
}

let runner: { script: Script; context: { work?: () => void } } | undefined;

/** Runs `work`, and interrupts it after `TIMEOUT_MS`. Only `node:vm` can interrupt a regular expression. */
function finishesInTime(work: () => void): boolean {
  runner ??= { script: new Script("work()"), context: createContext({}) };
  const { script, context } = runner;
  context.work = work;
  try {
    script.runInContext(context, { timeout: TIMEOUT_MS });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  } finally {
    context.work = undefined;
  }
}
