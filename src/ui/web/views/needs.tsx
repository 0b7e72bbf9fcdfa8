import { useState } from "preact/hooks";
import type { Task } from "../../../contract/task.ts";
import { keyOf, type Need } from "../../format/needs.ts";
import { loopActions } from "../../format/presenter/loop-actions.ts";
import { needActions, tellAction } from "../../format/presenter/task-actions.ts";
import { useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge } from "./badge.tsx";
import { ShortList } from "./panel.tsx";
import { Prose } from "./prose.tsx";

/** With `titled`, each names its task and has its buttons. Without, they are on that task's page, and give the commands. */
export function Needs({ needs, titled }: { needs: Need[]; titled?: boolean }) {
  const { status } = useLive();
  return (
    <ShortList items={needs} name="needs" first={8}>
      {(need) => {
        const { kind, task, problem, advice, commands, offers } = need;
        const href = task && hrefOf({ kind: "task", id: task.id });
        return (
          <li key={keyOf(need)} class="item need">
            <div>
              <Badge word={kind} tone={kind === "failure" ? "bad" : "warn"} />{" "}
              {titled && task && <a href={href}>{task.title}</a>}
              <p class="prose bounded">{need.asked ? problem : <Prose text={problem} />}</p>
              {!titled && kind === "question" && task && <AnswerBox task={task} />}
              {!titled && kind !== "question" && (
                <p class="soft">
                  <Prose text={advice} /> <code>{commands.join(" or ")}</code>
                </p>
              )}
            </div>
            {titled && (
              <div class="controls">
                {kind !== "question" && offers?.includes("approve") && (
                  <a class="button" href={href}>
                    Review
                  </a>
                )}
                <ActionButtons
                  actions={task ? needActions(need) : kind === "halt" ? loopActions(status) : []}
                  keyed={!task}
                />
              </div>
            )}
          </li>
        );
      }}
    </ShortList>
  );
}

function AnswerBox({ task }: { task: Task }) {
  const { start, readOnly, connected } = useLive();
  const [text, setText] = useState("");
  if (readOnly) return null;
  return (
    <form
      class="answer"
      onSubmit={(event) => {
        event.preventDefault();
        start(tellAction(task), text);
      }}
    >
      <textarea
        aria-label="Your answer"
        rows={3}
        required
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <button type="submit" class="primary" disabled={!connected}>
        Send the answer
      </button>
    </form>
  );
}
