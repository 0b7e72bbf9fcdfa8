import { stringify } from "yaml";
import type { Rows, Setting } from "./setting.ts";
import { SETTINGS } from "./table/index.ts";

export const SCHEMA_FILE = "unwedge.schema.json";

const ABOUT_COLUMN = 26;

const PARTS: [title: string, rows: Rows][] = [
  ["For every task.", SETTINGS.task],
  ["For every task, or for one agent under `agents`. `unwedge tune` proposes budgets from history.", SETTINGS.agent],
  ["For queued tasks and loops. `unwedge run` takes these from its flags alone.", SETTINGS.queued],
  ["For loops. Any setting above can also go here.", { loop: { rows: SETTINGS.loop } }],
  ["Read when the daemon starts.", SETTINGS.daemon],
  ["For the project.", SETTINGS.file],
];

/** Values for one project, by a setting's dotted path. An `initial` one takes effect, and an `example` is commented out. */
type ProjectValues = Record<string, Partial<Pick<Setting, "initial" | "example" | "about">>>;

/** What `unwedge init` writes. Defaults are commented out, so that a later release's better ones take effect. */
export function template(values: ProjectValues): string {
  return [
    `# yaml-language-server: $schema=./${SCHEMA_FILE}`,
    `## Settings for unwedge. To change one, remove its "# ". A flag, or a task's own setting, wins over this file.`,
    ...PARTS.flatMap(([title, rows]) => ["", `## ${title}`, ...linesOf(rows, values).map(commentedOut)]),
    "",
  ].join("\n");
}

interface Line {
  yaml: string;
  about?: string;
  /** Whether the line takes effect as it is written. */
  active?: boolean;
}

function linesOf(rows: Rows, values: ProjectValues, prefix = ""): Line[] {
  return Object.entries(rows).flatMap(([key, row]) => {
    if (!("rows" in row)) return settingLines(key, { ...row, ...values[prefix + key] });
    const nested = linesOf(row.rows, values, `${prefix}${key}.`).map((line) => ({ ...line, yaml: `  ${line.yaml}` }));
    return nested.length > 0
      ? [{ yaml: `${key}:`, about: row.about, active: nested.some(({ active }) => active) }, ...nested]
      : [];
  });
}

function settingLines(key: string, setting: Setting): Line[] {
  const value = setting.initial ?? setting.example ?? setting.default;
  if (value === undefined) return [];
  const { schema } = setting;
  const about = "enum" in schema ? `${setting.about}: ${Object.keys(schema.enum as object).join(", ")}` : setting.about;
  return stringify({ [key]: value }, { lineWidth: 0 })
    .trimEnd()
    .split("\n")
    .map((yaml, index) => ({ yaml, about: index === 0 ? about : undefined, active: setting.initial !== undefined }));
}

function commentedOut({ yaml, about, active }: Line): string {
  const line = active ? yaml : `# ${yaml}`;
  return about ? `${line.padEnd(ABOUT_COLUMN)} # ${about}` : line;
}
