import type { LoopSummary } from "../../../contract/loop.ts";
import type { Task } from "../../../contract/task.ts";
import { oneLine } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import { standingOf } from "../../format/merge-queue.ts";
import { wedgeSentence } from "../../format/night.ts";
import { loopActions } from "../../format/presenter/loop-actions.ts";
import { itemsToCome, overviewOf, progressOf } from "../../format/presenter/overview.ts";
import { liveLine } from "../../format/run.ts";
import { haltOf } from "../../format/status.ts";
import { accountOf, backingOf, changesOf, effortOf, placeOf, saidOf, statusWord, waitOf } from "../../format/task.ts";
import { useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge } from "./badge.tsx";
import { Needs } from "./needs.tsx";
import { Panel, ShortList } from "./panel.tsx";
import { Prose } from "./prose.tsx";

const SUMMARY_CHARS = 220;

export function OverviewPage() {
  const { status, night, tasks, queued, upcoming, now } = useLive();
  const { needs = [], succeeded = [], wedges = [], totals = "" } = night ? overviewOf(status, night) : {};
  const order = [...tasks.filter((task) => task.status === "running").reverse(), ...queued];
  const { lastLoop, queue } = status;
  const none = (text: string) => <p class="padded soft">{night ? text : "Reading the night's tasks…"}</p>;
  return (
    <article class="sheet" aria-label="Overview">
      <Panel
        name="Needs you"
        about={needs.length > 0 ? String(needs.length) : ""}
        controls={
          needs.length + succeeded.length > 0 && (
            <a class="button primary" href={hrefOf({ kind: "review" })}>
              Go through the night
            </a>
          )
        }
      >
        {needs.length > 0 ? <Needs needs={needs} titled /> : none("Nothing needs you.")}
      </Panel>
      <Panel
        name="Progress"
        about={`${queue.claimed} running · ${queue.pending} waiting`}
        controls={!haltOf(status) && <ActionButtons actions={loopActions(status)} />}
      >
        {lastLoop && <LoopProgress loop={lastLoop} />}
        {order.length === 0 && !lastLoop && (
          <p class="padded soft">
            Nothing runs or waits. Add a task here, or start a loop with <code>unwedge loop</code>.
          </p>
        )}
        <ShortList
          name="progress"
          items={[...order, ...upcoming]}
          first={6}
          total={queue.claimed + queue.pending + itemsToCome(status, upcoming)}
        >
          {(next, index) =>
            "id" in next ? (
              <Unended key={next.id} task={next} place={index + 1} />
            ) : (
              <li key={next.line} class="item">
                <span>
                  <span class="soft">{index + 1}.</span> {next.title}
                </span>
                <span class="soft">line {next.line} of the plan</span>
              </li>
            )
          }
        </ShortList>
      </Panel>
      {status.mergeQueue.length > 0 && (
        <Panel name="Merge queue" about={String(status.mergeQueue.length)}>
          <ShortList name="merge-queue" items={status.mergeQueue} first={8}>
            {(entry, index) => (
              <li key={entry.taskId} class="item">
                <span>
                  <span class="soft">{index + 1}.</span>{" "}
                  <a href={hrefOf({ kind: "task", id: entry.taskId })}>{entry.title}</a>
                </span>
                <span class="soft">{standingOf(entry)}</span>
              </li>
            )}
          </ShortList>
        </Panel>
      )}
      <Panel name="Done" about={totals}>
        {succeeded.length === 0 && none("Nothing has succeeded lately.")}
        <ShortList name="done" items={succeeded} first={5}>
          {(task) => (
            <li key={task.id} class="item">
              <a href={hrefOf({ kind: "task", id: task.id })}>{task.title}</a>
              <span class="soft">
                {[backingOf(task), saidOf(task), changesOf(task), effortOf(task, now)].filter(Boolean).join(" · ")}
              </span>
              <p class="soft wide">
                {placeOf(task)} {accountOf(task) && <q>{oneLine(accountOf(task), SUMMARY_CHARS)}</q>}
              </p>
            </li>
          )}
        </ShortList>
      </Panel>
      {wedges.length > 0 && (
        <Panel name="Wedges" about="the costliest first">
          <ShortList name="wedges" items={wedges} first={3}>
            {({ task, run, ...wedge }) => (
              <li key={run.id + wedge.from} class="item">
                <a href={hrefOf({ kind: "run", id: run.id })}>{task.title}</a>
                <strong class="loss">{formatDuration(wedge.lostMs)}</strong>
                <p class="soft wide">
                  <Prose text={wedgeSentence(run, wedge)} />
                </p>
              </li>
            )}
          </ShortList>
        </Panel>
      )}
    </article>
  );
}

function LoopProgress({ loop }: { loop: LoopSummary }) {
  const { progress } = loop;
  return (
    <div class="padded">
      <p>{progressOf(loop, useLive().status.intake)}</p>
      {progress && (
        <div class="meter" aria-hidden="true">
          <span class="good" style={{ flexGrow: progress.done }} />
          <span class="bad" style={{ flexGrow: progress.failed }} />
          <span style={{ flexGrow: progress.left }} />
        </div>
      )}
    </div>
  );
}

function Unended({ task, place }: { task: Task; place: number }) {
  const { status, now } = useLive();
  const worker = status.workers.find(({ taskId }) => taskId === task.id);
  return (
    <li class="item">
      <span>
        <span class="soft">{place}.</span> <a href={hrefOf({ kind: "task", id: task.id })}>{task.title}</a>
      </span>
      <span>
        <span class="soft">{worker ? liveLine(worker, now) : waitOf(task)}</span> <Badge word={statusWord(task)} />
      </span>
    </li>
  );
}
