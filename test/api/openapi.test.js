import { createConfig, lintFromString } from "@redocly/openapi-core";
import Ajv from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openApi } from "../../src/api/openapi.ts";
import { LoopRequest } from "../../src/contract/loop.ts";
import { BUDGET_NAMES } from "../../src/settings/budgets.ts";

test("the document passes Redocly's recommended rules with no error", async () => {
  const config = await createConfig({ extends: ["recommended"] });
  const problems = await lintFromString({ source: JSON.stringify(openApi()), config });
  expect(
    problems.filter(({ severity }) => severity === "error").map(({ ruleId, message }) => `${ruleId}: ${message}`),
  ).toEqual([]);
});

test("it accepts no quantity that the daemon refuses", () => {
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(
    JSON.parse(JSON.stringify(openApi())),
    "api",
  );
  const isDocumented = ajv.getSchema("api#/components/schemas/LoopRequest");
  expect(
    isDocumented({ budgets: { wall: "1h30m", cost: 2.5, output: "1GB", tokens: "2M", tool: "off" }, reserve: "20%" }),
  ).toBe(true);
  expect(isDocumented({ budgets: { wall: 600 } })).toBe(false);

  const amount = fc.constantFrom(0, 1, 2, 1.5, 0.5, 100, 600, -1);
  const unit = fc.constantFrom("", "s", "ms", "h30m", "%", "k", "M", "GB", "x");
  const value = fc.oneof(
    amount,
    fc.tuple(amount, unit).map((parts) => parts.join("")),
    fc.constant("off"),
  );
  const requests = fc.tuple(
    fc.constantFrom(...BUDGET_NAMES),
    fc.constantFrom("maxTime", "maxCost", "maxIdle", "reserve", "poll", "backoff"),
    value,
  );
  fc.assert(
    fc.property(requests, ([budget, key, given]) =>
      [{ budgets: { [budget]: given } }, { [key]: given }].every(
        (request) => !isDocumented(request) || LoopRequest.safeParse(request).success,
      ),
    ),
    { numRuns: 2000 },
  );
});
