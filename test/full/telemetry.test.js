import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { expect, test } from "vitest";
import { collector } from "../support/collector.js";
import { claude, emit, RECORDINGS, sandbox, until, waitFor } from "../support/index.js";

const PROMPT = "A private prompt";
const ERROR = 2;
const CLIENT = 3;

/** What the real claude printed for one shell call and a reply. */
const RECORDED = readFileSync(join(RECORDINGS, "claude/tool.jsonl"), "utf8")
  .trim()
  .split("\n")
  .flatMap((row) => JSON.parse(row).line ?? []);
const recorded = RECORDED.map((line) => JSON.parse(line));
const CALL = recorded.flatMap(({ message }) => message?.content ?? []).find(({ type }) => type === "tool_use");
const { session_id: SESSION, model: MODEL } = recorded.find(({ subtype }) => subtype === "init");

/** A project whose `claude` prints the recording, or runs `script`. */
function project(env, script = "cat recording") {
  const box = sandbox({ env, files: { recording: `${RECORDED.join("\n")}\n` } });
  box.program("claude", script);
  return box;
}

const exportingTo = ({ url }, more) => ({
  OTEL_EXPORTER_OTLP_ENDPOINT: url,
  OTEL_BSP_SCHEDULE_DELAY: "50",
  OTEL_METRIC_EXPORT_INTERVAL: "200",
  ...more,
});
const work = async (box, more) => box.ended(await box.add({ agent: "claude", prompt: PROMPT }, more));
const spanOf = (got, name) => until(() => got.spans.find((span) => span.name === name), `the span ${name}`);
const sent = (got) => Buffer.concat(got.requests.map(({ body }) => body)).toString();

/** The names that are neither our own nor in the OpenTelemetry conventions. */
const unconventional = (named) =>
  Object.keys(named).filter((name) => !name.startsWith("unwedge.") && !Object.values(conventions).includes(name));

test.each([
  ["application/x-protobuf", {}],
  ["application/json", { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" }],
])("a run is exported as %s by the time its daemon has left, with no prompt or command", async (type, protocol) => {
  const got = await collector();
  const box = project({ OTEL_EXPORTER_OTLP_ENDPOINT: got.url, OTEL_EXPORTER_OTLP_HEADERS: "team=a", ...protocol });
  const task = await box.json(["run", "--agent", "claude", PROMPT]);
  await until(() => box.processes().length === 0, "the daemon to leave");

  const [run] = task.runs;
  const common = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.agent.name": "claude",
    "gen_ai.request.model": MODEL,
  };
  expect(got.spans.map(({ name }) => name).sort()).toEqual(["execute_tool Bash", "invoke_agent claude"]);
  const [agent, tool] = [await spanOf(got, "invoke_agent claude"), await spanOf(got, "execute_tool Bash")];
  expect(agent).toMatchObject({
    kind: CLIENT,
    startTimeUnixNano: `${Date.parse(run.startedAt)}000000`,
    endTimeUnixNano: `${Date.parse(run.endedAt)}000000`,
    resource: { attributes: { "service.name": "unwedge" } },
  });
  expect(agent.attributes).toEqual({
    ...common,
    "gen_ai.conversation.id": SESSION,
    "gen_ai.usage.input_tokens": 300,
    "gen_ai.usage.output_tokens": 40,
    "gen_ai.usage.cache_read.input_tokens": 80,
    "unwedge.cost_usd": recorded.at(-1).total_cost_usd,
    "unwedge.run.id": run.id,
    "unwedge.task.id": task.id,
    "unwedge.attempt": 1,
    "unwedge.outcome": "succeeded",
  });
  expect(tool).toMatchObject({ traceId: agent.traceId, parentSpanId: agent.spanId });
  expect(tool.attributes).toEqual({
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "Bash",
    "gen_ai.tool.call.id": CALL.id,
  });

  const tokens = (type, sum) => ({ count: 1, sum, attributes: { ...common, "gen_ai.token.type": type } });
  expect(got.metrics).toMatchObject({
    "gen_ai.client.token.usage": {
      unit: "{token}",
      histogram: { dataPoints: [tokens("input", 300), tokens("output", 40)] },
    },
    "gen_ai.client.operation.duration": { unit: "s", histogram: { dataPoints: [{ count: 1, attributes: common }] } },
    "unwedge.runs": {
      sum: { dataPoints: [{}, {}, {}, { asDouble: 1, attributes: { "unwedge.outcome": "succeeded" } }] },
    },
    "unwedge.queue.pending": { gauge: { dataPoints: [{ asDouble: 0 }] } },
  });
  expect([agent.attributes, tool.attributes, got.metrics].flatMap(unconventional)).toEqual([]);
  for (const { headers } of got.requests) expect(headers).toMatchObject({ "content-type": type, team: "a" });
  expect(sent(got)).not.toContain(PROMPT);
  expect(sent(got)).not.toContain(CALL.input.command);
});

test("a killed run is an error named for its reason, and the stuck command is left out", async () => {
  const got = await collector();
  const box = project(exportingTo(got), `${emit(claude.init(), claude.call("1", "make private"))}; sleep 600`);
  await box.serve();
  expect((await work(box, { budgets: { tool: "200ms" } })).detail).toContain("make private");
  expect(await spanOf(got, "invoke_agent claude")).toMatchObject({
    status: { code: ERROR, message: "tool" },
    attributes: { "error.type": "tool", "unwedge.outcome": "killed" },
  });
  await until(() => got.metrics["unwedge.lost_seconds"].sum.dataPoints.some(({ asDouble }) => asDouble > 0));
  expect(sent(got)).not.toContain("private");
});

test("content is exported when asked for, with its secrets masked", async () => {
  const got = await collector();
  const secret = "not-a-real-key-1234";
  const env = exportingTo(got, { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true", MY_API_KEY: secret });
  const lines = [claude.init(secret), claude.call("1", `login ${secret}`), claude.answer("1", secret), claude.result()];
  const box = project(env, emit(...lines));
  await box.serve();
  await work(box, { prompt: `Use ${secret}` });
  const mask = "*".repeat(secret.length);
  expect((await spanOf(got, "invoke_agent claude")).attributes["unwedge.task.title"]).toBe(`Use ${mask}`);
  expect((await spanOf(got, "execute_tool Bash")).attributes["gen_ai.tool.call.arguments"]).toBe(`login ${mask}`);
  expect(sent(got)).not.toContain(secret);
});

test("a run that outlives its daemon is one whole trace", async () => {
  const got = await collector();
  const call = (id) => emit(claude.call(id, "true"), claude.answer(id, id));
  const box = project(exportingTo(got), `${call("1")}; ${waitFor("go")}; ${call("2")}; ${emit(claude.result())}`);
  const daemon = await box.serve();
  await box.add({ agent: "claude", prompt: PROMPT });
  await until(async () => (await box.events("event=tool")).length === 1);
  await daemon.crash();
  await box.serve();
  box.signal("go");
  const { spanId } = await spanOf(got, "invoke_agent claude");
  const children = got.spans.filter(({ parentSpanId }) => parentSpanId === spanId);
  expect(children.map(({ attributes }) => attributes["gen_ai.tool.call.id"])).toEqual(["1", "2"]);
});

test("/metrics is Prometheus text that counts runs from before the first scrape, and live workers", async () => {
  const model = 'a "model"\\ with\nsyntax';
  const box = project({}, emit({ ...claude.init(), model }, claude.result()));
  await box.serve();
  await work(box);
  await work(box);
  await box.worker(await box.add("echo up; sleep 600"), ({ state }) => state === "progressing");
  const response = await box.fetch("/metrics");
  expect(response.headers.get("content-type")).toMatch(/^text\/plain; ?version=0\.0\.4/);
  const samples = parsePrometheus(await response.text());
  const values = (name, labels = {}) =>
    samples
      .filter(
        (sample) => sample.name === name && Object.keys(labels).every((key) => sample.labels[key] === labels[key]),
      )
      .map(({ value }) => value);
  expect(values("unwedge_runs_total", { unwedge_outcome: "succeeded", gen_ai_request_model: model })).toEqual([2]);
  expect(values("unwedge_cost_usd_total")).toEqual([0, 0.5]);
  expect(values("gen_ai_client_token_usage_sum", { gen_ai_token_type: "input" })).toEqual([200]);
  expect(values("gen_ai_client_operation_duration_bucket", { le: "+Inf" })).toEqual([2]);
  expect(values("unwedge_workers", { unwedge_state: "progressing" })).toEqual([1]);
  expect(values("unwedge_degraded")).toEqual([0]);

  await box.cli(["kill", (await box.api("/status")).workers[0].taskId]);
  await until(async () => (await box.api("/status")).workers.length === 0);
  const after = parsePrometheus(await (await box.fetch("/metrics")).text());
  expect(after.filter(({ name, value }) => name === "unwedge_workers" && value !== 0)).toEqual([]);
});

test("a dead collector costs a warning and nothing else", async () => {
  const got = await collector();
  got.close();
  const box = project(exportingTo(got, { OTEL_EXPORTER_OTLP_TIMEOUT: "100" }));
  const { exit } = await box.serve();
  expect((await work(box)).status).toBe("succeeded");
  await until(async () => (await box.events("event=warning")).length > 0);
  expect((await work(box)).status).toBe("succeeded");
  expect(await box.events("event=warning")).toMatchObject([{ detail: expect.stringContaining("ECONNREFUSED") }]);
  expect((await box.api("/status")).degraded).toEqual([]);
  await box.cli(["stop"]);
  expect((await exit).exitCode).toBe(0);
});

test("a collector that comes back gets later runs, and its next outage is told again", async () => {
  const got = await collector();
  const box = project(exportingTo(got, { OTEL_METRICS_EXPORTER: "none" }));
  await box.serve();
  const warned = (times) => until(async () => (await box.events("event=warning")).length === times);
  got.down = true;
  await work(box);
  await warned(1);
  got.down = false;
  const { id } = await work(box);
  expect((await spanOf(got, "invoke_agent claude")).attributes["unwedge.task.id"]).toBe(id);
  got.down = true;
  await work(box);
  await warned(2);
  expect(new Set(got.requests.map(({ url }) => url))).toEqual(new Set(["/v1/traces"]));
});

/** Reads the text format strictly: a sample must be well formed, of a declared family, and its series' only one. */
function parsePrometheus(text) {
  const label = /([a-zA-Z_]\w*)="((?:[^"\\\n]|\\["\\n])*)"/g;
  const sample = new RegExp(String.raw`^([a-zA-Z_:][\w:]*)(\{(?:${label.source},?)*\})? (?<value>[-+.\de]+)$`);
  const types = new Map();
  const series = new Set();
  expect(text.at(-1)).toBe("\n");
  return text.split("\n").flatMap((line) => {
    const [, family, type] = /^# TYPE (\S+) (counter|gauge|histogram)$/.exec(line) ?? [];
    if (family) expect(types.size).toBeLessThan(types.set(family, type).size);
    if (!line || line.startsWith("#")) return [];
    expect(line).toMatch(sample);
    const { 1: name, 2: labels = "", groups } = sample.exec(line);
    expect(types.has(name) || types.get(name.replace(/_(bucket|sum|count)$/, "")) === "histogram", line).toBe(true);
    expect(series.size, line).toBeLessThan(series.add(name + labels).size);
    const pairs = [...labels.matchAll(label)].map(([, key, value]) => [key, JSON.parse(`"${value}"`)]);
    return { name, labels: Object.fromEntries(pairs), value: Number(groups.value) };
  });
}
