// Takes a run through the stand-in herdr, and checks each of our requests, and each of its replies, against herdr's
// own schema. Usage: node .ci/herdr-schema.mjs path/to/herdr-api.schema.json

import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { Herdr } from "../test/support/herdr.js";
import { ROOT, Sandbox, until } from "../test/support/sandbox.js";

const [path] = process.argv.slice(2);
if (!path) {
  console.error("Expected the path of herdr-api.schema.json.");
  process.exit(2);
}
const schema = JSON.parse(readFileSync(path, "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "herdr");

const exchanges = await wholeRun();
const seen = new Set(exchanges.map(({ request }) => request.method));
const faults = [
  ...exchanges.flatMap(({ request, reply }) => [
    ...faultsOf("request", request),
    ...faultsOf(reply.error ? "error_response" : "success_response", reply),
  ]),
  ...methodsInUse().flatMap((method) => (seen.has(method) ? [] : `${method} was never sent`)),
];
for (const fault of new Set(faults)) console.error(fault);
if (faults.length > 0) process.exit(1);
console.log(`${exchanges.length} exchanges of ${seen.size} methods match herdr's protocol ${schema.protocol}.`);

/** The run works, wedges, and is cancelled, so that both of the states that we report are sent. */
async function wholeRun() {
  const box = new Sandbox();
  const herdr = await Herdr.start(box);
  const sent = (matches) => until(() => herdr.exchanges.some(({ request }) => matches(request)), `${matches}`);
  try {
    await box.serve();
    const id = await box.add("sleep 600", {
      spawn: { visibility: "visible", pane: "herdr" },
      watchdog: { action: "warn" },
      budgets: { firstToken: "1s" },
    });
    await sent(({ params }) => params.state === "blocked");
    // A stopped viewer cannot leave before its pane is closed.
    await until(() => herdr.panes().length === 1);
    process.kill(herdr.panes()[0].pid, "SIGSTOP");
    await box.api(`/tasks/${id}/cancel`, {});
    await sent(({ method }) => method === "pane.close");
    return herdr.exchanges;
  } finally {
    herdr.dispose();
    await box.dispose();
  }
}

function faultsOf(kind, message) {
  const validate = ajv.getSchema(`herdr#/schemas/${kind}`);
  return validate(message) ? [] : [`Not a valid ${kind}: ${JSON.stringify(message)}`];
}

/** Every method of the schema that our client names. */
function methodsInUse() {
  const source = readFileSync(join(ROOT, "src/panes/herdr.ts"), "utf8");
  const known = schema.schemas.request.oneOf.map(({ properties }) => properties.method.const);
  const used = known.filter((method) => source.includes(`"${method}"`));
  if (used.length === 0) throw new Error("The client names none of the schema's methods.");
  return used;
}
