import Anser from "anser";
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { plainText } from "../../../text/text.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a terminal's colour codes
const COLOUR_CODES = /\x1b\[[\d;]*m/g;

/** Output becomes text nodes and nothing else. Of its control codes, only colours and weights have an effect. */
export function Coloured({ text }: { text: string }) {
  return useMemo(() => {
    const drawn = text.split("\n").map(lastDrawn).join("\n");
    const pieces = Anser.ansiToJson(drawn, { use_classes: true, remove_empty: true });
    const spans = pieces.map(({ content, fg, fg_truecolor, bg, bg_truecolor, decorations }) => {
      const [ink, ground] = [colourOf(fg, fg_truecolor), colourOf(bg, bg_truecolor)];
      const looks = [
        ink ? "ansi-rgb" : fg?.replace("bright-", ""),
        bg && `ansi-ground on-${bg.replace("bright-", "")}`,
        ...decorations.map((name) => `ansi-${name}`),
      ];
      return h("span", { class: looks.join(" "), style: { "--ansi": ink, "--ground": ground } }, plainText(content));
    });
    return <pre>{spans}</pre>;
  }, [text]);
}

/** A progress bar redraws its line after a carriage return. Only the last text stays, with every colour code. */
function lastDrawn(line: string): string {
  if (!line.includes("\r")) return line;
  const parts = line.split("\r");
  const last = parts.findLastIndex((part) => plainText(part));
  return parts.map((part, index) => (index === last ? part : (part.match(COLOUR_CODES)?.join("") ?? ""))).join("");
}

/** Undefined for the sixteen colours that have names. */
function colourOf(name: string | null, truecolor: string | null): string | undefined {
  const rgb = name === "ansi-truecolor" ? truecolor : paletteColour(name);
  return rgb ? `rgb(${rgb})` : undefined;
}

/** Colours 16 to 231 of a terminal's 256 are a cube of six levels a side, and the rest are greys. */
function paletteColour(name: string | null): string | undefined {
  const index = Number(/^ansi-palette-(\d+)$/.exec(name ?? "")?.[1]) - 16;
  if (Number.isNaN(index)) return undefined;
  const level = (unit: number) => [0, 95, 135, 175, 215, 255][Math.floor(index / unit) % 6];
  return [36, 6, 1].map((unit) => (index < 216 ? level(unit) : 8 + 10 * (index - 216))).join(", ");
}
