// The settings that are a duration, a size, a count or an amount. A schema checks the value and leaves it as it was typed
// ("90s"). `parse` makes a number of it when it is resolved.

import * as z from "zod";
import { messageOf } from "../contract/refusal.ts";
import * as units from "../text/units.ts";

export interface Quantity<Input, Value> {
  schema: z.ZodType<Input, Input>;
  parse: units.Parser<Value>;
  /** For JSON Schema, which cannot call `parse`: how it is written as text, and which bare numbers it takes, if any. */
  form: { pattern: string; numbers?: object };
}

const NUMBER = "\\d+(\\.\\d+)? ?";
const NOT_ZERO = "(?=.*[1-9])";
const DURATION = `(${NUMBER}(ms|s|m|h|d) ?)+`;

export const duration = quantity<string>(units.parseDuration, { pattern: DURATION });
export const period = quantity<string>(units.parsePeriod, { pattern: NOT_ZERO + DURATION });
export const percent = quantity<string>(units.parsePercent, { pattern: "\\d\\d?(\\.\\d+)? ?%" });
export const size = quantity(units.parseSize, {
  pattern: `${NOT_ZERO}${NUMBER}([kKmMgGtT](i?[bB])?|[bB])?`,
  numbers: { minimum: 1 },
});
export const count = quantity(units.parseCount, {
  pattern: "[1-9]\\d*[kKmM]?|[1-9]\\d*\\.\\d[kKmM]",
  numbers: { type: "integer", minimum: 1 },
});
export const dollars = quantity(units.parseDollars, {
  pattern: `${NOT_ZERO}\\$?${NUMBER}`,
  numbers: { exclusiveMinimum: 0 },
});
export const repeats = quantity(
  (input) => {
    const times = units.parseCount(input);
    if (times < 2) throw new Error("expected 2 or more, since every call happens once");
    return times;
  },
  { pattern: "[2-9]|[1-9]\\d+", numbers: { type: "integer", minimum: 2 } },
);

/** Also accepts `off`, which reads as null. */
export function orOff<Input>({ parse, form }: Quantity<Input, number>): Quantity<Input, number | null> {
  return quantity(units.orOff(parse), { ...form, pattern: `off|${form.pattern}` });
}

function quantity<Input = string | number, Value = number>(
  parse: units.Parser<Value>,
  form: Quantity<Input, Value>["form"],
): Quantity<Input, Value> {
  const problemWith = (input: unknown) => {
    try {
      if (typeof input !== "string" && typeof input !== "number") return "expected a string or a number";
      parse(input);
    } catch (error) {
      return messageOf(error);
    }
  };
  const error = ({ input }: { input?: unknown }) => problemWith(input);
  const text = z.string({ error }).meta({ pattern: `^(${form.pattern})$` });
  const numbers = form.numbers && z.number().meta({ ...form.numbers });
  const written: z.ZodType = numbers ? z.union([text, numbers], { error }) : text;
  const schema = written.refine((input) => !problemWith(input), {
    error,
  });
  return { schema: schema as z.ZodType<Input, Input>, parse, form };
}
