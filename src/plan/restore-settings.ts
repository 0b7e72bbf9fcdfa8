// Takes back what an agent did to the settings in a plan, and keeps its other edits.

import { type Edit, edited, rewrite } from "./edits.ts";
import { PROPOSED } from "./item-settings.ts";
import { matcher } from "./matching.ts";
import type { Entry, SettingLine } from "./model.ts";
import { ticksOf, withTicksOf } from "./plan.ts";

/**
 * A plan's text with each entry's settings as they are in `trusted`. A line that is missing is put back. One that is
 * new is marked as proposed and not removed, since in place it may be the user's.
 */
export async function withSettingsOf(source: string, trusted: string): Promise<string> {
  if (source === trusted) return source;
  const restored = await editEach(source, trusted, (entry, wanted) => {
    const at = lacking(entry.settings, wanted)[0]?.start ?? entry.settingsAt;
    return lacking(wanted, entry.settings).map(({ written }) => ({ start: at, end: at, mark: written }));
  });
  // A line that is put back can change how those after it are read, so this reads the text again.
  return editEach(restored, trusted, (entry, wanted) =>
    lacking(entry.settings, wanted).map(({ keyAt }) => ({ start: keyAt, end: keyAt, mark: PROPOSED })),
  );
}

/** An agent's version of a plan, with the ticks and the settings of the version that it started from. */
export async function withTicksAndSettingsOf(source: string, trusted: string): Promise<string> {
  return withSettingsOf(await withTicksOf(source, trusted), trusted);
}

/** Does `withSettingsOf` to a file, if it is there. */
export async function restoreSettings(file: string, trusted: string): Promise<void> {
  await rewrite(file, async (source) => {
    const restored = await withSettingsOf(source, trusted);
    return restored === source ? [] : [{ start: 0, end: source.length, mark: restored }];
  });
}

export async function hasSettings(source: string): Promise<boolean> {
  return (await ticksOf(source)).entries.some(({ settings }) => settings.length > 0);
}

async function editEach(source: string, trusted: string, editsOf: (entry: Entry, wanted: SettingLine[]) => Edit[]) {
  const [{ entries }, before] = [await ticksOf(source), await ticksOf(trusted)];
  const originals = originalsOf(entries, before.entries);
  return edited(
    source,
    entries.flatMap((entry) => editsOf(entry, originals.get(entry)?.settings ?? [])),
  );
}

/** What each entry was before. One that has taken the place of an entry that is gone is that entry, reworded. */
function originalsOf(entries: Entry[], before: Entry[]): Map<Entry, Entry> {
  const find = matcher(entries, before);
  const originals = new Map<Entry, Entry>();
  for (const old of before) {
    const entry = find(old);
    if (entry) originals.set(entry, old);
  }
  const places = new Map(entries.map((entry, at) => [entry, at]));
  let next = 0;
  for (const old of before) {
    const entry = find(old) ?? entries[next];
    const isReworded = entry && !originals.has(entry) && entry.kind === old.kind;
    if (isReworded) originals.set(entry, old);
    if (entry && originals.get(entry) === old) next = (places.get(entry) ?? 0) + 1;
  }
  return originals;
}

function lacking(lines: SettingLine[], others: SettingLine[]): SettingLine[] {
  const keyOf = ({ key, value }: SettingLine) => `${key}: ${value}`;
  const known = new Set(others.map(keyOf));
  return lines.filter((line) => !known.has(keyOf(line)));
}
