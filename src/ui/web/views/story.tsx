import { useState } from "preact/hooks";
import type { Run } from "../../../contract/run.ts";
import * as page from "../../format/presenter/task-page.ts";
import { useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { Badge, standingOf } from "./badge.tsx";
import { clockTime } from "./facts.tsx";
import { Streams } from "./output.tsx";
import { Panel } from "./panel.tsx";
import { Prose } from "./prose.tsx";

/** Each attempt, check and hook of a task, and whatever else happened to it. */
export function Story({ story }: { story: page.Story }) {
  const { status, hosts, now } = useLive();
  const events = page.eventsOf(story, status.workers, now);
  const silent = new Set(hosts.filter(({ state }) => state === "unknown").map(({ name }) => name));
  const lastCheck = story.task.steps.findLast(({ role }) => role === "verify");
  return (
    <Panel name="Story">
      {events.length === 0 && <p class="padded soft">{story.task.endedAt ? "Nothing ran." : "Nothing has run yet."}</p>}
      <ol class="items">
        {events.map(({ at, text, run }) => {
          const unheard = run && !run.outcome && silent.has(run.host);
          return (
            <li key={run?.id ?? at + text} class="item">
              <p class="entry">
                <time class="soft">{clockTime(at)}</time>
                <span>
                  <Prose
                    text={unheard ? `Attempt ${run.attempt} was on ${run.host}, which has stopped reporting.` : text}
                  />
                </span>
              </p>
              {run && (
                <a href={hrefOf({ kind: "run", id: run.id })} aria-label={`Run ${run.id}`}>
                  {run.role === "task" && run.reason === "verify" ? (
                    <Badge word="finished" />
                  ) : (
                    <Badge {...standingOf(run, unheard)} />
                  )}{" "}
                  ›
                </a>
              )}
              {run?.host === status.host && <RunOutput run={run} opened={run.id === lastCheck?.id} />}
            </li>
          );
        })}
      </ol>
    </Panel>
  );
}

/** The output is fetched only while it is unfolded. */
function RunOutput({ run, opened }: { run: Run; opened: boolean }) {
  const [open, setOpen] = useState(opened);
  return (
    <details class="wide" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="soft">Output</summary>
      {open && <Streams run={run} />}
    </details>
  );
}
