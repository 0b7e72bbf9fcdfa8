// A model prints a secret a few characters at a time, each piece in a line of JSON of its own. Whatever the agent's
// format, the pieces are successive values of one key, so each key's values are read as one text.

/** From one position of a text up to another. */
export type Span = [start: number, end: number];

/** This much of a secret is recognised, so that a run which is live, or was killed half way, shows no more of it. */
const TELLING_LENGTH = 12;
/** Once a secret is known to be there, this much of its start is recognised too: some agents repeat the text so far. */
const ECHO_LENGTH = 4;
const STRING_FIELD = /("\w{1,40}": ?")([^"\\\n]*(?:\\.[^"\\\n]*)*)/g;
const DELTA_KEY = /^"(text|delta|thinking|partial_json|content)"/;

/** One key's values, joined. Each piece has its place in the source, and where it ends in `text`. */
interface Series {
  text: string;
  pieces: { at: number; length: number; end: number }[];
}

/** The parts of `source` that are pieces of secrets. A secret whose first piece is at or past `before` is left out. */
export function findPieces(source: string, secrets: string[], before = Infinity): Span[] {
  const allSeries = seriesIn(source);
  return secrets.flatMap((secret) => {
    const telling = Math.min(TELLING_LENGTH, secret.length);
    const matches = [...allSeries].flatMap(([key, series]) =>
      matchesAtEnds(series, secret).map((match) => ({ ...match, key, series })),
    );
    const isSplit = matches.some(({ crosses, length }) => crosses && length >= telling);
    return matches
      .filter(({ crosses, fromStart, length, key }) =>
        crosses ? length >= telling : fromStart && (isSplit || (length >= telling && DELTA_KEY.test(key))),
      )
      .map(({ series, piece, start, length }) => spansOf(series, piece, [start, start + length]))
      .flatMap((spans) => ((spans[0]?.[0] ?? 0) < before ? spans : []));
  });
}

function seriesIn(source: string): Map<string, Series> {
  const all = new Map<string, Series>();
  for (const { 1: key = "", 2: value, index } of source.matchAll(STRING_FIELD)) {
    if (!value) continue;
    const series = all.get(key) ?? { text: "", pieces: [] };
    series.text += value;
    series.pieces.push({ at: index + key.length, length: value.length, end: series.text.length });
    all.set(key, series);
  }
  return all;
}

/** Each stretch that the text shares with the secret, and that reaches the end of a piece or `crosses` it. */
function matchesAtEnds({ text, pieces }: Series, secret: string) {
  const matches = [];
  for (const [piece, { end }] of pieces.entries()) {
    const last = text.charAt(end - 1);
    for (let at = secret.indexOf(last); at >= 0; at = secret.indexOf(last, at + 1)) {
      let [left, right] = [1, 0];
      while (left <= at && text[end - 1 - left] === secret[at - left]) left++;
      while (at + 1 + right < secret.length && text[end + right] === secret[at + 1 + right]) right++;
      const length = left + right;
      if (length < ECHO_LENGTH) continue;
      matches.push({ piece, start: end - left, length, crosses: right > 0, fromStart: left > at });
    }
  }
  return matches;
}

/** Where a stretch of the joined text is in the source. It includes the end of the piece numbered `near`. */
function spansOf({ pieces }: Series, near: number, [from, to]: Span): Span[] {
  return pieces.slice(Math.max(0, near - (to - from)), near + (to - from)).flatMap(({ at, length, end }): Span[] => {
    const shift = at + length - end;
    const [start, stop] = [Math.max(from, end - length), Math.min(to, end)];
    return start < stop ? [[start + shift, stop + shift]] : [];
  });
}
