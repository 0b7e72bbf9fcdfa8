// The manual's reference, written from the tables that the code itself reads.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const pathOf = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const REFERENCE_DIR = pathOf("docs/reference");

const SCOPES = {
  request: "One task or loop",
  queueEntry: "One queued task",
  agent: "Agents",
  task: "Every task",
  queued: "Queued tasks and loops",
  loop: "The `loop` section",
  daemon: "The daemon, as it starts",
  file: "`unwedge.yaml` alone",
};

/** Resolves to each page's text, by its file's name. It needs a build. */
export async function referencePages() {
  const { SETTINGS, FAILURES, ROUTES, Row, Cause, routeSchemas } = await loadSource();
  const help = execFileSync(process.execPath, [pathOf("dist/unwedge.js"), "--help-all"], { encoding: "utf8" });
  const commands = help
    .slice(help.indexOf("Work:"), help.indexOf("Commands:"))
    .replaceAll(" [options]", " ".repeat(10));
  const [causes, reasons] = [true, false].map((isCause) =>
    table(
      [isCause ? "`cause`" : "`reason`", "Means", "Tried again"],
      Object.entries(FAILURES).flatMap(([name, { means, retry, stopsLoop }]) =>
        Cause.options.includes(name) === isCause
          ? [[code(name), means, stopsLoop ? "never; stops a loop" : retry]]
          : [],
      ),
    ),
  );
  return {
    "commands.md": page(
      "Commands",
      "`unwedge COMMAND --help-all` lists a command's flags. An id can be cut to a unique prefix, and a task's id stands for its\nlatest attempt. `-C DIR` runs a command elsewhere. With `--json`, `run` prints only the final Task, `loop` only\n`{stopped, iterations, usage}`, and `plan` `{tasks, skipped}`.",
      `\`\`\`text\n${commands.trim()}\n\`\`\``,
    ),
    "settings.md": page(
      "Settings",
      "A key is the same in `unwedge.yaml` and the API. [Configuration](../configuration.md) says which value wins.",
      ...Object.entries(SETTINGS).flatMap(([scope, rows]) => [
        `## ${SCOPES[scope]}`,
        table(["Key and flag", "Is"], settingRows(rows)),
      ]),
    ),
    "failures.md": page(
      "Why a task fails",
      "`unwedge explain ID` says what to do about each. [Retries](../overnight.md#retries) says how a task is tried again.",
      reasons,
      "A `cause` is a special case of its reason.",
      causes,
    ),
    "api.md": page(
      "Routes and journal rows",
      "`/openapi.json` has every field. The second name is [the client's](../api.md#the-client) method.",
      table(
        ["Route", "Gives or does"],
        Object.entries(ROUTES).map(([name, { method, path, summary, schemas }]) => [
          `${code(`${method.toUpperCase()} ${path}${queryOf(schemas?.(routeSchemas))}`)} ${code(name)}`,
          firstSentence(summary),
        ]),
      ),
      table(
        ["A row's `event`", "When", "Its fields, beside `seq` and `ts`"],
        Row.options.map(({ shape: { seq, ts, event, ...fields }, description }) => [
          code(event.value),
          firstSentence(description),
          Object.keys(fields).map(code).join(", "),
        ]),
      ),
    ),
  };
}

function queryOf({ query } = {}) {
  return query ? `?${Object.keys(query.shape).join("&")}` : "";
}

function settingRows(rows, prefix = "") {
  return Object.entries(rows).flatMap(([key, row]) => {
    if (row.rows) return settingRows(row.rows, `${prefix}${key}.`);
    const flag = /--[\w-]+/.exec(row.flag ?? "")?.[0];
    const usual = row.defaultNote ?? (typeof row.default === "object" ? undefined : row.default);
    const names = [prefix + key, flag].filter(Boolean).map(code).join(" ");
    return [[names, usual === undefined ? row.about : `${row.about} (${usual})`]];
  });
}

const firstSentence = (text) => text.split(". ")[0].replace(/\.$/, "");
const code = (text) => `\`${text}\``;

function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

function page(title, ...blocks) {
  return `${["<!-- Written by scripts/reference.mjs. -->", `# ${title}`, ...blocks].join("\n\n")}\n`;
}

async function loadSource() {
  const files = ["settings/table/index", "contract/failures", "contract/routes", "contract/row", "contract/task"];
  const lines = [
    ...files.map((file) => `export * from "./${file}.ts";`),
    'export * as routeSchemas from "./contract/routes-schemas.ts";',
  ];
  const { outputFiles } = await build({
    stdin: { contents: lines.join("\n"), resolveDir: pathOf("src") },
    bundle: true,
    format: "esm",
    external: ["node:*"],
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`);
}
