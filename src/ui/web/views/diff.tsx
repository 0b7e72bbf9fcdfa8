import { h } from "preact";
import { useMemo } from "preact/hooks";
import { diffLineKind, type ShownDiff } from "../../format/presenter/task-page.ts";
import { Panel } from "./panel.tsx";

export function Diff({ diff: { text, problem } }: { diff: ShownDiff }) {
  return useMemo(() => {
    const lines = text.split("\n").map((line) => h("span", { class: diffLineKind(line) }, `${line}\n`));
    return (
      <Panel name="Diff">
        {text && <pre class="diff">{lines}</pre>}
        {(problem || !text) && <p class="padded soft">{problem ?? "No change."}</p>}
      </Panel>
    );
  }, [text, problem]);
}
