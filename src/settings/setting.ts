// What a row of the settings table holds, and how a schema and resolved values follow from rows.

import * as z from "zod";

export interface Setting {
  schema: z.ZodType;
  /** Shown in `--help`, the JSON Schema, the OpenAPI document and the file that `init` writes. */
  about: string;
  /** Written as a user would write it. */
  default?: unknown;
  /** What `--help` says of the default, where that depends on other things. */
  defaultNote?: string;
  /** Converts the value as it was written into the one that the code uses. */
  parse?: (value: never) => unknown;
  /** The lists of all layers are joined. Otherwise the first layer that has a value wins. */
  addsUp?: true;
  /** Makes one value, as a user could have written it, of those of all the layers that have one. */
  merge?: (values: never) => unknown;
  /** In commander's notation. The flag of a list can be repeated. */
  flag?: string;
  /** For a boolean: also offer `--no-FLAG`, with this help. */
  negatedAbout?: string;
  /** The flag's heading in `--help`, if not that of its scope. */
  heading?: string;
  /** An environment variable that stands in for the flag. */
  env?: string;
  /** The value may hold a password, so no error repeats it. */
  secret?: true;
  /** What `init` shows in place of the default. A setting with neither is left out of that file. */
  example?: unknown;
  /** A value that `init` sets, where it leaves every other setting commented out. */
  initial?: unknown;
}

/** Settings that are nested under one key, such as `budgets`. Each goes through the layers on its own. */
export interface Section {
  rows: Rows;
  about?: string;
  heading?: string;
}

export type Rows = Record<string, Setting | Section>;

type Shape<R> = {
  [Key in keyof R]: z.ZodOptional<
    R[Key] extends { rows: infer Inner }
      ? z.ZodObject<Shape<Inner>, z.core.$strict>
      : R[Key] extends { schema: infer Schema extends z.ZodType }
        ? Schema
        : never
  >;
};

type ValueOf<Row> = Row extends { rows: infer Inner }
  ? Resolved<Inner>
  : Row extends { parse: (value: never) => infer Value }
    ? Value
    : Row extends { schema: infer Schema }
      ? Row extends { addsUp: true }
        ? Extract<z.output<Schema>, unknown[]>
        : z.output<Schema>
      : never;

type AlwaysSet<R> = {
  [Key in keyof R]: R[Key] extends { default: unknown } | { rows: unknown } ? Key : never;
}[keyof R];

/** The values of `R` with defaults applied and quantities parsed. A setting with no default may be absent. */
export type Resolved<R> = { [Key in AlwaysSet<R>]: ValueOf<R[Key]> } & {
  [Key in Exclude<keyof R, AlwaysSet<R>>]?: ValueOf<R[Key]>;
};

/** The schema of one layer: each key is optional, and an unknown one is refused. */
export function schemaOf<R extends Rows>(rows: R): z.ZodObject<Shape<R>, z.core.$strict> {
  const shape = Object.entries(rows).map(([key, row]) => {
    const schema = ("rows" in row ? schemaOf(row.rows) : row.schema).optional();
    return [key, row.about ? schema.describe(row.about) : schema];
  });
  return z.strictObject(Object.fromEntries(shape) as Shape<R>);
}

/** Merges layers into one, the first taking precedence. Values stay as they were written, and no default is added. */
export function mergeLayers<Layer extends object>(rows: Rows, layers: Layer[]): Layer {
  const entries = Object.entries(rows).flatMap(([key, row]) => {
    const given = layers.map((layer) => layer[key as keyof Layer]).filter((value) => value !== undefined);
    if (given.length === 0) return [];
    if ("rows" in row) return [[key, mergeLayers(row.rows, given as object[])]];
    if (row.merge) return [[key, row.merge(given as never)]];
    return [[key, row.addsUp ? [...new Set(given.flat())] : given[0]]];
  });
  return Object.fromEntries(entries);
}

/** Decides each setting of `rows` from the layers, the first taking precedence, or else from its default. */
export function resolveSettings<R extends Rows>(rows: R, layers: object[]): Resolved<R> {
  const merged: Record<string, unknown> = { ...mergeLayers(rows, layers) };
  const entries = Object.entries(rows).flatMap(([key, row]) => {
    if ("rows" in row) return [[key, resolveSettings(row.rows, [merged[key] ?? {}])]];
    const value = merged[key] ?? structuredClone(row.default);
    return value === undefined ? [] : [[key, row.parse ? row.parse(value as never) : value]];
  });
  return Object.fromEntries(entries);
}
