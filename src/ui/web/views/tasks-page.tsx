import { plural } from "../../../text/text.ts";
import { effortOf, STATUSES, statusWord, waitOf } from "../../format/task.ts";
import { useFetched, useLive } from "../live.ts";
import { amendRoute, hrefOf } from "../route.ts";
import { Badge } from "./badge.tsx";
import { dateAndTime } from "./facts.tsx";
import { Choice, Panel } from "./panel.tsx";

const PAGE = 50;

/** Every task, newest first. The daemon does the search and the paging. */
export function TasksPage() {
  const { client, route, now, lastSeq, status: daemon } = useLive();
  const status = STATUSES.find((known) => known === route.status);
  const query = { q: route.q?.trim() || undefined, status, before: Number(route.before) || undefined, limit: PAGE };
  const { value, problem } = useFetched(
    async () => ({ ...(await client.tasks(query)), q: query.q ?? "" }),
    JSON.stringify([query, lastSeq.task, daemon.queue]),
  );
  const { tasks = [], next = null } = value ?? {};
  const statuses = { all: undefined, ...Object.fromEntries(STATUSES.map((name) => [name, name])) };
  return (
    <article class="sheet" aria-label="Tasks">
      <Panel
        name="Tasks"
        about={
          value &&
          `${plural(tasks.length, "task")}${query.before ? " on this page" : ""}${next === null ? "" : ", and older ones"}`
        }
        controls={
          <Choice options={statuses} chosen={status} choose={(one) => amendRoute({ status: one, before: undefined })} />
        }
      >
        {problem && <p class="empty">{problem}</p>}
        {value && tasks.length === 0 && (
          <p class="empty">{query.q ? "No task has all these words in its id, title, status or reason." : "None."}</p>
        )}
        <ol class="items" data-query={value?.q}>
          {tasks.map((task) => (
            <li key={task.id} class="item">
              <a href={hrefOf({ kind: "task", id: task.id })}>{task.title}</a>
              <span>
                <span class="soft">{task.status === "failed" ? task.reason : waitOf(task)}</span>{" "}
                <Badge word={statusWord(task)} />
              </span>
              <p class="soft wide">
                {[task.id, dateAndTime(task.createdAt), effortOf(task, now)].filter(Boolean).join(" · ")}
              </p>
            </li>
          ))}
        </ol>
        {(query.before || next !== null) && (
          <footer>
            {query.before && (
              <a class="button" href={hrefOf({ ...route, before: undefined })}>
                Newest
              </a>
            )}
            {next !== null && (
              <a class="button" href={hrefOf({ ...route, before: String(next) })}>
                Older
              </a>
            )}
          </footer>
        )}
      </Panel>
    </article>
  );
}
