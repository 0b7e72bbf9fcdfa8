// The lines with which a task sets its own check, agent or model.

import { endOfLine, endOfPreviousLine, type Line } from "./lines.ts";
import { type ItemSettings, refusalAt, type SettingLine } from "./model.ts";

/** Put before a setting's key, it takes the line out of force. */
export const PROPOSED = "(proposed) ";
export const PROPOSED_REASON =
  'it was written while an agent was at work, so it is not in force; if it is yours, remove "(proposed)"';

const SETTING = /^(?<opening>[*_`]{0,2})(?<key>verify|agent|model)[*_`]{0,2} ?:(?:\*\*|`(?= ))?\s*(?<rest>.*)$/i;
const PROPOSAL = "[*_`]{0,2}\\(proposed\\) (?:verify|agent|model)(?![a-z])";
const CODE = /^(`+)([^`](?:.*[^`])?)\1$/;
/** Values in backticks, and then perhaps a full stop or a remark. */
const LISTED_CODE = /^`[^`]+`(?:(?:,? (?:and then|and|then|&&) |[,;] )`[^`]+`)*(?=[.;]?$| +[(#—–-])/;

/** "Verify: the page loads" and "Model: User" are notes. A setting's key is in lower case, or its command in backticks. */
export function settingOn(source: string, { text, start, number }: Line): SettingLine | undefined {
  const { opening, key, rest } = SETTING.exec(text.trim())?.groups ?? {};
  if (!key || !rest) return undefined;
  const isWhollyCode = opening === "`" && !text.includes("`:") && rest.endsWith("`");
  const code = isWhollyCode ? rest.slice(0, -1) : codeIn(rest);
  const name = key.toLowerCase() as SettingLine["key"];
  if (key !== name && (name !== "verify" || !code || code.includes("`"))) return undefined;
  const value = (code ?? rest).trim();
  const [from, to] = [endOfPreviousLine(source, start), endOfLine(source, start)];
  // A control character inside the key does not show, and leaves no place to take the line out of force.
  const keyAt = source.slice(0, to).indexOf(key, start);
  if (!value || keyAt < 0 || (name !== "verify" && /\s/.test(value))) return undefined;
  return { key: name, value, line: number, keyAt, start: from, written: source.slice(from, to) };
}

function codeIn(rest: string): string | undefined {
  const spans = LISTED_CODE.exec(rest)?.[0]
    .split("`")
    .filter((_, at) => at % 2);
  if (!spans) return CODE.exec(rest)?.[2];
  return spans.length === 1 ? spans[0] : spans.map((span) => `(${span})`).join(" && ");
}

/** Why a line that looks like a setting is not one. */
export function whyNoSetting(text: string): string | undefined {
  if (new RegExp(`^${PROPOSAL}`, "i").test(text)) return PROPOSED_REASON;
  const { key = "", rest = "" } = SETTING.exec(text.trim())?.groups ?? {};
  const name = key.toLowerCase();
  if (key === "verify" && !rest) return 'it sets no check; write the command on the same line, as "verify: `npm test`"';
  const value = codeIn(rest) ?? rest;
  if (!rest || key === name || (name === "verify" ? value !== rest : value.includes(" "))) return undefined;
  return `it is read as a note; to make it a setting, write "${name}:" in lower case`;
}

/** A proposal is no part of what an item asks for. */
export function withoutProposals(text: string): string {
  return text.replace(new RegExp(`^[-*+>\\d.) \\t]{0,80}${PROPOSAL}.*`, "gim"), "");
}

export function settingsOf(lines: SettingLine[], file: string): ItemSettings {
  const only = (key: "agent" | "model") => {
    const [first, ...others] = lines.filter((line) => line.key === key);
    const other = others.find(({ value }) => value !== first?.value);
    if (other)
      throw refusalAt(file, other.line, `gives its task a second ${key}, after line ${first?.line}. Keep one.`);
    return first?.value;
  };
  const verify = lines.flatMap(({ key, value }) => (key === "verify" ? value : []));
  return { verify, agent: only("agent"), model: only("model") };
}
