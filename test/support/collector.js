// An OTLP receiver on loopback. It decodes JSON and protobuf to the same shape, with none of the exporters' code.

import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** `spans` fills as they come, and `metrics` holds the latest of each by name. While `down` is set, it refuses. */
export async function collector() {
  const got = { spans: [], metrics: {}, requests: [], down: false };
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => null);
    if (!body) return;
    const { headers, url } = request;
    got.requests.push({ url, headers, body });
    if (got.down) return response.writeHead(500).end();
    const json = headers["content-type"] === "application/json";
    const { resourceSpans = [], resourceMetrics = [] } = tidy(json ? JSON.parse(body) : decode(body, REQUESTS[url]));
    for (const { resource, scopeSpans } of resourceSpans)
      got.spans.push(...scopeSpans.flatMap(({ spans }) => spans.map((span) => ({ ...span, resource }))));
    for (const { metrics } of resourceMetrics.flatMap(({ scopeMetrics }) => scopeMetrics))
      for (const metric of metrics) got.metrics[metric.name] = metric;
    response.writeHead(200, { "content-type": headers["content-type"] }).end(json ? "{}" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return Object.assign(got, { url: `http://127.0.0.1:${server.address().port}`, close });
}

/** Turns each list of attributes into an object. */
function tidy(value, key) {
  if (key === "attributes") return Object.fromEntries(value.map(({ key, value }) => [key, Object.values(value)[0]]));
  if (Array.isArray(value)) return value.map((item) => tidy(item));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, tidy(item, key)]));
}

// The fields of the OTLP messages that tests read, by number. A type in brackets is repeated.
const text = String;
const hex = (bytes) => bytes.toString("hex");
const double = (bytes) => bytes.readDoubleLE();
const fixed = (bytes) => Number(bytes.readBigInt64LE());
const nanos = (bytes) => String(bytes.readBigUInt64LE());
const VALUE = { 1: ["stringValue", text], 3: ["intValue", Number], 4: ["doubleValue", double] };
const ATTRIBUTES = ["attributes", [{ 1: ["key", text], 2: ["value", VALUE] }]];
const RESOURCE = ["resource", { 1: ATTRIBUTES }];
const SPAN = {
  1: ["traceId", hex],
  2: ["spanId", hex],
  4: ["parentSpanId", hex],
  5: ["name", text],
  6: ["kind", Number],
  7: ["startTimeUnixNano", nanos],
  8: ["endTimeUnixNano", nanos],
  9: ATTRIBUTES,
  15: ["status", { 2: ["message", text], 3: ["code", Number] }],
};
const NUMBERS = { 1: ["dataPoints", [{ 4: ["asDouble", double], 7: ATTRIBUTES }]] };
const METRIC = {
  1: ["name", text],
  3: ["unit", text],
  5: ["gauge", NUMBERS],
  7: ["sum", NUMBERS],
  9: ["histogram", { 1: ["dataPoints", [{ 4: ["count", fixed], 5: ["sum", double], 9: ATTRIBUTES }]] }],
};
const REQUESTS = {
  "/v1/traces": { 1: ["resourceSpans", [{ 1: RESOURCE, 2: ["scopeSpans", [{ 2: ["spans", [SPAN]] }]] }]] },
  "/v1/metrics": { 1: ["resourceMetrics", [{ 1: RESOURCE, 2: ["scopeMetrics", [{ 2: ["metrics", [METRIC]] }]] }]] },
};

function decode(bytes, schema) {
  const message = {};
  for (const [number, raw] of fieldsOf(bytes)) {
    if (!schema[number]) continue;
    const [name, type] = schema[number];
    const read = (type) => (typeof type === "function" ? type(raw) : decode(raw, type));
    message[name] = Array.isArray(type) ? [...(message[name] ?? []), read(type[0])] : read(type);
  }
  return message;
}

function* fieldsOf(bytes) {
  let at = 0;
  const varint = () => {
    const byte = bytes.readUInt8(at++);
    return byte < 128 ? byte : byte - 128 + 128 * varint();
  };
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const wireTypes = { 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) };
  while (at < bytes.length) {
    const tag = varint();
    yield [tag >> 3, wireTypes[tag & 7]()];
  }
}
