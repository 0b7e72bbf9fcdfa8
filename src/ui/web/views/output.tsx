/** @jsxImportSource preact */
import Anser from "anser";
import { h } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { readableStreams } from "../../../client/output.ts";
import type { Run, Stream } from "../../../contract/run.ts";
import { plainText } from "../../../text/text.ts";
import { formatSize } from "../../../text/units.ts";
import { excerptOf } from "../excerpt.ts";
import { useFetched, useLive } from "../live.ts";

const RAW: Stream[] = ["stdout", "stderr"];

/** A run's output: the latest, or as far as it had come at `offsets`. */
export function Output({ run, offsets }: { run: Run; offsets?: Record<Stream, number> }) {
  const { client, second } = useLive();
  const [raw, setRaw] = useState(false);
  const streams = raw ? RAW : readableStreams(run);
  const { value, problem } = useFetched(
    () => Promise.all(streams.map((stream) => excerptOf(client, run.id, stream, offsets?.[stream]))),
    JSON.stringify([raw, offsets ?? run.endedAt ?? second]),
  );
  const frame = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (value && following.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  }, [value]);
  const excerpts = value?.filter(({ text }) => text);
  return (
    <section class="panel output" aria-label="Output">
      <header>
        <h2>Output</h2>
        <p class="soft grow">{offsets ? "up to this step" : !run.endedAt && "live"}</p>
        {run.log === "transcript" && (
          <div class="choice">
            <button type="button" aria-pressed={!raw} onClick={() => setRaw(false)}>
              Readable
            </button>
            <button type="button" aria-pressed={raw} onClick={() => setRaw(true)}>
              Raw
            </button>
          </div>
        )}
      </header>
      <div
        ref={frame}
        class="scroll"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          following.current = scrollHeight - scrollTop - clientHeight < 24;
        }}
      >
        {problem && <p class="empty">{problem}</p>}
        {excerpts?.length === 0 && <p class="empty">{run.endedAt && !offsets ? "No output." : "No output yet."}</p>}
        {excerpts?.map(({ stream, text, skipped }) => (
          <div key={stream}>
            {(stream === "stderr" || excerpts.length > 1) && <h3>{stream}</h3>}
            {skipped > 0 && (
              <p class="soft">
                {formatSize(skipped)} came before: <code>unwedge logs {run.id}</code>
              </p>
            )}
            <Coloured text={text} />
          </div>
        ))}
      </div>
    </section>
  );
}

/** Output becomes text nodes and nothing else. Of its control codes, only colours and weights have an effect. */
function Coloured({ text }: { text: string }) {
  return useMemo(() => {
    // A progress bar redraws its line, so only the text after the last carriage return is kept.
    const lines = text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "");
    const pieces = Anser.ansiToJson(lines.join("\n"), { use_classes: true, remove_empty: true });
    const spans = pieces.map(({ content, fg, decorations }) => {
      const looks = [fg?.replace("bright-", ""), ...decorations.map((name) => `ansi-${name}`)];
      return h("span", { class: looks.join(" ") }, plainText(content));
    });
    return <pre>{spans}</pre>;
  }, [text]);
}
