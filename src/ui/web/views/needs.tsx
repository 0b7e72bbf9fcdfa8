import type { ShownNeed } from "../../format/presenter/needs.ts";
import { hrefOf } from "../route.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge } from "./badge.tsx";
import { ShortList } from "./panel.tsx";

/** With `titled`, each names its task and links to it. Without, they are on that task's page, and give the command too. */
export function Needs({ needs, titled }: { needs: ShownNeed[]; titled?: boolean }) {
  return (
    <ShortList items={needs} first={8}>
      {({ key, kind, task, problem, advice, command, actions }) => {
        const href = task && hrefOf({ kind: "task", id: task.id });
        // The rest are among the buttons at the top of the task's page.
        const offered = titled || kind === "request" ? actions : [];
        return (
          <li key={key} class="item need">
            <div>
              <Badge word={kind} tone={kind === "failure" ? "bad" : "warn"} />{" "}
              {titled && task && <a href={href}>{task.title}</a>}
              <p class="prose">{problem}</p>
              {!titled && command && (
                <p class="soft">
                  {advice} <code>{command}</code>
                </p>
              )}
            </div>
            <div class="controls">
              {titled && kind === "approval" && (
                <a class="button" href={href}>
                  Review
                </a>
              )}
              <ActionButtons actions={offered} keyed={!titled || kind === "halt"} />
            </div>
          </li>
        );
      }}
    </ShortList>
  );
}
