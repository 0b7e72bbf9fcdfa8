// The night's stand-in for claude. It takes claude's command line, one-shot or live, and finds its item in the prompt.
// $OUT holds the night's plan, what has happened so far, and the log of calls.

import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { Turn } from "./turn.mjs";

const args = process.argv.slice(2);
if (args.includes("--version")) {
  console.log("9.0.0 (stand-in)");
  process.exit(0);
}

const option = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const items = JSON.parse(readFileSync(`${process.env.OUT}/items.json`, "utf8"));
const streams = option("--output-format") === "stream-json";

const session = {
  item: undefined,
  /** Takes the answer to an open request for permission. */
  answer: () => {},
  log: (event) => {
    const line = { at: Date.now(), pid: process.pid, item: session.item?.id, event };
    appendFileSync(`${process.env.OUT}/calls`, `${JSON.stringify(line)}\n`);
  },
  print: (line) => {
    if (streams) console.log(JSON.stringify(line));
    else if (line.type === "result") console.log(line.result);
  },
};
session.log("call");

/** A prompt that holds the whole plan names its own item after one of these words. */
function itemOf(prompt) {
  const id = /(?:Your Task|TASK): (T\d{3})/.exec(prompt)?.[1] ?? /T\d{3}/.exec(option("--resume") ?? prompt)?.[0];
  return items.find((item) => item.id === id);
}

/** Starting Node counts towards the first turn's wait for its first token. */
function startTurn(prompt) {
  const began = session.item ? performance.now() : 0;
  session.item ??= itemOf(prompt);
  session.isAskedForStatus ||= prompt.includes("STATUS:");
  return new Turn(session, prompt, began);
}

async function oneShot() {
  const given = option("-p");
  const turn = startTurn(given && !given.startsWith("-") ? given : await text(process.stdin));
  process.exitCode = (await turn.take()) ? 0 : 1;
}

function live() {
  const waiting = [];
  let turn;
  const receive = () =>
    waiting.splice(0).map(({ uuid, message }) => {
      session.print({ type: "command_lifecycle", command_uuid: uuid, state: "started" });
      return message.content;
    });
  const work = async () => {
    while (waiting.length > 0) {
      turn = startTurn(receive().join("\n"));
      turn.betweenSteps = receive;
      process.exitCode = (await turn.take()) ? 0 : 1;
    }
    turn = undefined;
  };
  createInterface({ input: process.stdin }).on("line", (json) => {
    const line = JSON.parse(json);
    if (line.type === "control_response") return session.answer();
    if (line.type === "control_request") return turn?.interrupt();
    waiting.push(line);
    session.print({ type: "command_lifecycle", command_uuid: line.uuid, state: "queued" });
    if (!turn) work();
  });
}

if (option("--input-format") === "stream-json") live();
else await oneShot();
