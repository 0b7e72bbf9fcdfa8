// The `sandbox` setting, which is a switch and a section in one.

import * as z from "zod";
import type { Setting } from "./setting.ts";
import { filledWord } from "./values.ts";

const Section = z
  .strictObject({
    enabled: z.boolean().describe("false only lists paths, for the tasks that are given --sandbox"),
    write: z.array(filledWord).describe("further paths that a task may write: absolute, from ~ or from the project"),
  })
  .partial();

const schema = z.union([z.boolean(), Section], 'expected true, false, or a section such as {write: ["~/.npm"]}');

type Given = z.infer<typeof schema>;

export const sandbox = {
  schema,
  flag: "--sandbox",
  heading: "Agent",
  example: { write: ["~/.npm", "~/.cache"] },
  about: "let the task write only to its workspace (Linux, with bubblewrap)",
  negatedAbout: "do not confine it",
  merge: mergeSandboxes,
  parse: ({ enabled, write }: ReturnType<typeof mergeSandboxes>) => (enabled ? { write } : null),
} satisfies Setting;

/** The first layer says whether the sandbox is on, which a section does unless it says otherwise. Paths add up. */
function mergeSandboxes(layers: Given[]) {
  const sections = layers.map((given) => (typeof given === "boolean" ? { enabled: given } : given));
  return { enabled: sections[0]?.enabled ?? true, write: [...new Set(sections.flatMap(({ write = [] }) => write))] };
}
