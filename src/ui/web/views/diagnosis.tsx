import type { Run } from "../../../contract/run.ts";
import { plainText, plural } from "../../../text/text.ts";
import { formatDuration, formatSize } from "../../../text/units.ts";
import { sentenceOf } from "../../format/run.ts";
import { useFetched, useLive } from "../live.ts";
import { standingOf } from "./badge.tsx";
import { Facts } from "./facts.tsx";

export function Diagnosis({ run }: { run: Run }) {
  const { client, second, now, lastSeq } = useLive();
  // After a run has ended, its task may yet save its work, or a check overrule its outcome.
  const revision = run.endedAt ? [run.outcome, run.reason, lastSeq.step, lastSeq.task].join() : second;
  const { value } = useFetched(() => client.explain(run.id), revision);
  if (!value) return null;
  const { budget, tools, lastProgress, noise, processes, savedRef, advice } = value;
  const after = (time: string) => `${formatDuration(Date.parse(time) - Date.parse(run.startedAt))} after the start`;
  const lines = (texts: string[]) => plainText(texts.join("\n"));
  return (
    <section class={`panel diagnosis ${standingOf(run).tone}`} aria-label="Diagnosis">
      <header>
        <h2>Diagnosis</h2>
      </header>
      <div class="scroll padded">
        <p class="verdict">{sentenceOf(run, now)}</p>
        <Facts
          facts={{
            Budget: budget && `${budget.name} of ${budget.limit}, spent ${after(budget.at)}`,
            "Open tool": lines(tools.map(({ call, openMs }) => `${call} (for ${formatDuration(openMs)})`)),
            "Last progress": lastProgress ? lines([`${lastProgress.what}, ${after(lastProgress.at)}`]) : "none",
            "Noise since": noise.lines > 0 && lines([`${plural(noise.lines, "line")}, the last: ${noise.last}`]),
            Processes: processes?.map(({ pid, state, cpuMs, rssBytes, command }) => (
              <p key={pid}>
                <code class="clipped" title={command}>
                  {plainText(command)}
                </code>
                <span class="soft">
                  pid {pid} · state {state} · cpu {formatDuration(cpuMs)} · {formatSize(rssBytes)}
                </span>
              </p>
            )),
            "Saved work": savedRef && <code>{savedRef}</code>,
            "Try next": lines(advice),
          }}
        />
      </div>
    </section>
  );
}
