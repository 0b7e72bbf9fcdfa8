import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { readableStreams } from "../../../client/output.ts";
import type { Run, Stream } from "../../../contract/run.ts";
import { formatSize } from "../../../text/units.ts";
import { type Excerpt, excerptOf } from "../excerpt.ts";
import { useFetched, useLive } from "../live.ts";
import { amendRoute } from "../route.ts";
import { Coloured } from "./coloured.tsx";
import { Choice, Panel } from "./panel.tsx";

const RAW: Stream[] = ["stdout", "stderr"];
/** A reader this near the end is following it. */
const NEAR_END_PX = 24;

/** A run's output: the latest, or as far as it had come at `offsets`. */
type OutputProps = { run: Run; offsets?: Record<Stream, number> };

export function Output({ run, offsets }: OutputProps) {
  const { connected, route } = useLive();
  const raw = route.view === "raw";
  const about = offsets ? "up to this step" : !run.endedAt && (connected ? "live" : "stale");
  const choice = (
    <Choice options={{ Readable: undefined, Raw: "raw" }} chosen={route.view} choose={(view) => amendRoute({ view })} />
  );
  return (
    <Panel name="Output" look="output" about={about} controls={run.log === "transcript" && choice}>
      <Streams run={run} raw={raw} offsets={offsets} />
    </Panel>
  );
}

export function Streams({ run, raw, offsets }: OutputProps & { raw?: boolean }) {
  const { client, second } = useLive();
  const streams = raw ? RAW : readableStreams(run);
  const read = (names: Stream[]) =>
    Promise.all(names.map((stream) => excerptOf(client, run.id, stream, offsets?.[stream])));
  const { value, problem } = useFetched(
    async () => {
      const wanted = await read(streams);
      // An agent that has said nothing may have complained on stderr.
      const isSilent = !streams.includes("stderr") && wanted.every(({ text }) => !text);
      return { step: JSON.stringify(offsets), excerpts: isSilent ? await read(["stderr"]) : wanted };
    },
    JSON.stringify([raw, offsets ?? run.endedAt ?? second]),
  );
  const excerpts = value?.excerpts.filter(({ text }) => text);
  const nothing = excerpts?.length === 0 && (run.endedAt && !offsets ? "No output." : "No output yet.");
  return (
    <div class="streams">
      {(problem || nothing) && <p class="padded soft">{problem ?? nothing}</p>}
      {excerpts?.map((excerpt) => (
        <StreamView key={excerpt.stream + value?.step} runId={run.id} excerpt={excerpt} named={excerpts.length > 1} />
      ))}
    </div>
  );
}

/** One stream, which scrolls by itself. It follows its end, but stands still while it is scrolled up or has a selection. */
function StreamView({ runId, excerpt, named }: { runId: string; excerpt: Excerpt; named: boolean }) {
  const frame = useRef<HTMLDivElement>(null);
  const [shown, setShown] = useState(excerpt);
  const [reading, setReading] = useState(false);
  const check = () => setReading(isBeingRead(frame.current));
  useEffect(() => {
    document.addEventListener("selectionchange", check);
    return () => document.removeEventListener("selectionchange", check);
  });
  useLayoutEffect(() => {
    // The events that set `reading` come a frame late, so the page itself has the last word.
    if (!reading && !isBeingRead(frame.current)) setShown(excerpt);
  }, [excerpt, reading]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it runs when the text has changed
  useLayoutEffect(() => scrollToEnd(frame.current), [shown]);
  useEffect(() => {
    // A frame that shrinks, as when a diagnosis opens above it, must not be taken for one that was scrolled up.
    const observer = new ResizeObserver(() => scrollToEnd(frame.current));
    if (frame.current && !reading) observer.observe(frame.current);
    return () => observer.disconnect();
  }, [reading]);

  const { stream, skipped, text } = shown;
  const catchUp = () => {
    getSelection()?.removeAllRanges();
    scrollToEnd(frame.current);
  };
  return (
    <div class={`stream ${stream}`}>
      {(named || stream === "stderr") && <h3>{stream}</h3>}
      <div ref={frame} class="scroll" onScroll={check}>
        {skipped > 0 && (
          <p class="soft">
            {formatSize(skipped)} came before: <code>unwedge logs {runId}</code>
          </p>
        )}
        <Coloured text={text} />
      </div>
      {reading && (excerpt.text !== text || excerpt.skipped !== skipped) && (
        <button type="button" onClick={catchUp}>
          Show newer output
        </button>
      )}
    </div>
  );
}

function scrollToEnd(frame: HTMLElement | null): void {
  frame?.scrollTo(0, frame.scrollHeight);
}

function isBeingRead(frame: HTMLElement | null): boolean {
  if (!frame) return false;
  const selection = getSelection();
  const selected = selection?.isCollapsed === false && selection.containsNode(frame, true);
  return selected || frame.scrollHeight - frame.scrollTop - frame.clientHeight > NEAR_END_PX;
}
