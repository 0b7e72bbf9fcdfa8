/** @jsxImportSource preact */
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { plainText, plural, shellLine } from "../../../text/text.ts";
import { diffLineKind, type ShownDiff } from "../../format/presenter/task-page.ts";
import { Panel } from "./panel.tsx";

/** More lines than this make the page slow. */
const MOST_LINES = 5000;

export function Diff({ diff: { text, problem }, taskId }: { diff: ShownDiff; taskId: string }) {
  return useMemo(() => {
    const lines = text ? plainText(text).trimEnd().split("\n") : [];
    const drawn = lines.slice(0, MOST_LINES).map((line) => h("span", { class: diffLineKind(line) }, `${line}\n`));
    return (
      <Panel name="Diff">
        {lines.length > 0 ? <pre class="diff">{drawn}</pre> : <p class="padded soft">{problem ?? "No change."}</p>}
        {lines.length > MOST_LINES && (
          <p class="notice warn">
            Not shown: {plural(lines.length - MOST_LINES, "more line")}. See them with
            <code>{shellLine(["unwedge", "diff", taskId])}</code>
          </p>
        )}
      </Panel>
    );
  }, [text, problem, taskId]);
}
