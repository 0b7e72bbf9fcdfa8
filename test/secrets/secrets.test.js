import { expect, test } from "vitest";
import { Secrets } from "../../src/secrets/secrets.ts";

const KEY = 'sk-live-Zq8"x4Tf0é9Lm2Wv7Rb3';
const secrets = new Secrets({ API_KEY: KEY });
const stars = (text) => "*".repeat(Buffer.byteLength(text));
const piecesOf = (text, size) => text.match(new RegExp(`.{1,${size}}`, "g"));
const lines = (objects) => objects.map((object) => `${JSON.stringify(object)}\n`).join("");

function maskedOutput(text) {
  const bytes = Buffer.from(text);
  secrets.maskOutput(bytes);
  return bytes.toString();
}

const parsed = (text) => text.trim().split("\n").map(JSON.parse);

test.each(["\x1b[01;31m\x1b[K", "\x1b(B\x1b[m\x0f", "\x1b]8;;file:///a\x1b\\"])(
  "a secret is masked around the code %j, raw or in JSON, and the code stays",
  (code) => {
    const [head, tail] = [KEY.slice(0, 7), KEY.slice(7)];
    expect(secrets.mask(`a ${head}${code}${tail} b`)).toBe(`a ${stars(head)}${code}${stars(tail)} b`);
    const [{ output }] = parsed(maskedOutput(lines([{ output: head + code + tail }])));
    expect(output.replace(/\*+/g, "*")).toBe(`*${code}*`);
    expect(secrets.unsure(`a ${head}${code}`)).toBe(head.length + code.length);
  },
);

test("the start of a secret waits for a code that is not whole yet", () => {
  expect(secrets.unsure("a sk-\x1b[01;")).toBe(8);
  expect(secrets.unsure("a b\x1b[0m")).toBe(0);
});

test.each([1, 2, 3, 7, 20])("a secret is masked in deltas of %i characters, and in the text so far", (size) => {
  const pieces = piecesOf(`It is ${KEY}, I see`, size);
  const soFar = (at) => pieces.slice(0, at + 1).join("");
  const updates = parsed(maskedOutput(lines(pieces.map((delta, at) => ({ type: "update", delta, all: soFar(at) })))));
  expect(updates.map(({ delta }) => delta).join("")).toMatch(/^It is \*+, I see$/);
  for (const { all } of updates) expect(all).not.toContain("sk-l");
});

test("a secret that was cut off is masked as far as it came, also in a call's arguments", () => {
  const json = JSON.stringify({ command: `echo ${KEY}` }).slice(0, -8);
  const deltas = parsed(maskedOutput(lines(piecesOf(json, 5).map((partial_json) => ({ partial_json })))));
  expect(deltas.map(({ partial_json }) => partial_json).join("")).toMatch(/^\{"command":"echo \*+$/);
  expect(maskedOutput(lines([{ text: KEY.slice(0, 14) }]))).not.toContain("sk-");
});

test("what only resembles a secret is left alone", () => {
  const text = lines([{ text: "s" }, { text: "k-live" }, { text: "ly" }, { name: KEY.slice(0, 14) }]);
  expect(maskedOutput(text)).toBe(text);
});
