import fc from "fast-check";
import { expect, test } from "vitest";
import { resetTime } from "../../src/agents/reset-time.ts";

const NOON = "2026-07-15T12:00Z";

function reset(message, now = NOON, zone = "UTC") {
  const time = resetTime(message, Date.parse(now), zone);
  return time && new Date(time).toISOString().replace(/(:00)?\.000Z$/, "Z");
}

test.each([
  ["Claude AI usage limit reached|1784124000", "2026-07-15T14:00Z"],
  ["You've hit your session limit · resets 3pm (America/Bogota)", "2026-07-15T20:00Z"],
  ["You've hit your session limit · resets 8:30pm (Asia/Tokyo)", "2026-07-15T11:30Z"],
  ["You've hit your limit · resets 12am (Asia/Kathmandu)", "2026-07-15T18:15Z"],
  ["You've hit your limit · resets 12pm (America/Argentina/Buenos_Aires)", "2026-07-15T15:00Z"],
  ["You've hit your limit · resets 4pm (Etc/GMT-2)", "2026-07-15T14:00Z"],
  ["You've hit your weekly limit · resets Jul 20 at 7pm", "2026-07-20T19:00Z"],
  ["Weekly limit reached · resets Jul 20, 10:59am (America/New_York)", "2026-07-20T14:59Z"],
  ["You've hit your usage limit. Try again at 3:45 PM.", "2026-07-15T15:45Z"],
  ["You've hit your usage limit. Try again at 3:45\u202fPM.", "2026-07-15T15:45Z"],
  ["Upgrade, or try again at Jul 22nd, 2026 9:05 AM.", "2026-07-22T09:05Z"],
  ["Too many requests.\nSuggested retry after 120s.", "2026-07-15T12:02Z"],
  ["Your quota will reset after 3h2m10s.", "2026-07-15T15:02:10Z"],
  ["Please retry in 1500ms.", "2026-07-15T12:00:01.500Z"],
  ["You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.", "2026-07-15T12:42Z"],
  ["Usage limit reached. It will reset in 2 days 3 hours. To continue", "2026-07-17T15:00Z"],
  ["It resets at 2026-07-15T18:00:00+02:00", "2026-07-15T16:00Z"],
])("%j resets at %s", (message, time) => {
  expect(reset(message)).toBe(time);
});

test("a time with no zone is in the agent's own, and a named zone wins", () => {
  expect(reset("Try again at 3:45 PM.", NOON, "America/Los_Angeles")).toBe("2026-07-15T22:45Z");
  expect(reset("resets 3:45pm (UTC)", NOON, "America/Los_Angeles")).toBe("2026-07-15T15:45Z");
});

test.each([
  ["forward", "2026-03-08T04:00Z", "9am (America/New_York)", "2026-03-08T13:00Z"],
  ["forward, just after the gap", "2026-03-08T04:00Z", "3am (America/New_York)", "2026-03-08T07:00Z"],
  ["back", "2026-11-01T03:00Z", "9am (America/New_York)", "2026-11-01T14:00Z"],
  ["forward, in the south", "2026-10-03T11:00Z", "1:30am (Australia/Sydney)", "2026-10-03T15:30Z"],
  ["back by half an hour", "2026-04-04T11:00Z", "9am (Australia/Lord_Howe)", "2026-04-04T22:30Z"],
])("a night on which the clocks go %s", (_, now, clock, time) => {
  expect(reset(`resets ${clock}`, now)).toBe(time);
});

test.each([
  ["2026-07-15T15:02Z", "3pm", "2026-07-15T15:00Z"],
  ["2026-07-16T00:05Z", "11:50pm", "2026-07-15T23:50Z"],
  ["2027-01-01T00:05Z", "Dec 31 at 11:50pm", "2026-12-31T23:50Z"],
])("at %s, %s has just passed", (now, clock, time) => {
  expect(reset(`resets ${clock}`, now)).toBe(time);
});

test("a time long past is tomorrow's, and a date long past is next year's", () => {
  expect(reset("resets 9am")).toBe("2026-07-16T09:00Z");
  expect(reset("resets Jan 2 at 9am", "2026-12-30T12:00Z")).toBe("2027-01-02T09:00Z");
});

test.each([
  "Please try again later.",
  "Connection reset 3 times",
  "resets 3pm (Mars/Olympus_Mons)",
  "resets 27:99",
  "retry in 99999999999999999999 days",
])("%j gives no time", (message) => {
  expect(reset(message)).toBeNull();
});

test("any minute of the coming day, as any zone's clocks show it, is read back to a time that shows the same", () => {
  const zones = fc.constantFrom(...Intl.supportedValuesOf("timeZone"));
  const days = fc.integer({ min: 0, max: 365 * 24 }).map((hours) => Date.UTC(2026, 0, 1, hours));
  const property = fc.property(zones, days, fc.integer({ min: 1, max: 21 * 60 }), (timeZone, now, minutes) => {
    const clock = new Intl.DateTimeFormat("en-US", { timeZone, dateStyle: "short", timeStyle: "short" });
    const shown = clock.format(now + minutes * 60_000);
    expect(clock.format(resetTime(`resets ${shown.split(", ")[1]} (${timeZone})`, now))).toBe(shown);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
