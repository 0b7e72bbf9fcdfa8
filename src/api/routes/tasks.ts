import * as z from "zod";
import type { Row } from "../../contract/row.ts";
import { RetryRequest, Takeover, Task, TaskRequest, TaskStatus } from "../../contract/task.ts";
import { nextRow } from "../news.ts";
import { count, type Router } from "../router.ts";
import type { Service } from "../service.ts";

const Accepted = z.object({ id: z.string() });
const LONG_POLL_MS = 1000;

export function taskRoutes(router: Router, { tasks, journal }: Service): void {
  router.add(
    {
      method: "post",
      path: "/tasks",
      summary: "Queue a task. It is on disk once this answers.",
      body: TaskRequest,
      reply: Accepted,
      status: 202,
    },
    async ({ body }) => ({ id: await tasks.submit(body) }),
  );

  router.add(
    {
      method: "get",
      path: "/tasks",
      summary: "Tasks, newest first. For the next page, pass `next` as `before`.",
      query: z.object({ status: TaskStatus.optional(), before: count.optional(), limit: count.min(1).default(100) }),
      reply: z.object({ tasks: z.array(Task), next: z.int().nullable() }),
    },
    ({ query }) => tasks.list({ ...query, limit: Math.min(query.limit, 1000) }),
  );

  router.add(
    {
      method: "get",
      path: "/tasks/:id",
      summary: "One task. With `after`, it waits up to a second for news since that `seq`.",
      query: z.object({ after: count.optional() }),
      reply: Task.extend({ seq: z.int().optional() }),
    },
    async ({ param: taskId, query: { after } }) => {
      if (after === undefined) return tasks.get(taskId);
      const isNews = (row: Row) => "taskId" in row && row.taskId === taskId && row.event !== "step";
      if (!journal.read({ after, taskId, limit: 20, last: true }).some(isNews))
        await nextRow(journal, isNews, LONG_POLL_MS);
      const seq = journal.lastSeq();
      return { ...(await tasks.get(taskId)), seq };
    },
  );

  router.add(
    { method: "post", path: "/tasks/:id/cancel", summary: "Cancel a task, and kill its worker.", reply: Task },
    async ({ param }) => {
      await tasks.cancel(param);
      return tasks.get(param);
    },
  );

  router.add(
    {
      method: "post",
      path: "/tasks/:id/retry",
      summary: "Queue a task that has ended again.",
      body: RetryRequest,
      reply: Accepted,
      status: 202,
    },
    async ({ param, body }) => {
      await tasks.retry(param, body);
      return { id: param };
    },
  );

  router.add(
    {
      method: "post",
      path: "/tasks/:id/takeover",
      summary: "Stop a task's worker, and hold the task for as long as the process `pid` lives.",
      body: z.strictObject({ pid: z.int().min(1) }),
      reply: Takeover,
    },
    ({ param, body }) => tasks.takeOver(param, body.pid),
  );

  router.add(
    {
      method: "get",
      path: "/ids/:prefix",
      summary: "The task, and the run if one is named, that a unique prefix of either's id means.",
      reply: z.object({ taskId: z.string(), runId: z.string().nullable() }),
    },
    ({ param }) => tasks.lookUp(param),
  );
}
