import { h } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Task } from "../../../contract/task.ts";
import { plural } from "../../../text/text.ts";
import { type DiffFile, type DiffLine, filesOf, wordsOf } from "../../format/presenter/diff.ts";
import { noteAction } from "../../format/presenter/task-actions.ts";
import type { ShownDiff } from "../../format/presenter/task-page.ts";
import { useLive } from "../live.ts";
import { Panel } from "./panel.tsx";

/** Files start unfolded until this many lines are shown, and a file shows this many at a time. */
const LINES_AT_ONCE = 1000;

type OnNote = (path: string, line: DiffLine) => void;

export function Diff({ task, diff: { text, problem } }: { task: Task; diff: ShownDiff }) {
  const { start, readOnly } = useLive();
  const takesNotes = !readOnly && task.actions.includes("tell");
  const latest = useRef<OnNote>(() => {});
  latest.current = (path, line) => start(noteAction(task, path, line));
  // The page is drawn again at each change of the status, and a large diff must not be.
  return useMemo(() => {
    const files = filesOf(text);
    const sum = (key: "added" | "removed") => files.reduce((total, file) => total + file[key], 0);
    const size = `${plural(files.length, "file")}, +${sum("added")} -${sum("removed")}`;
    const onNote: OnNote | undefined = takesNotes ? (path, line) => latest.current(path, line) : undefined;
    let room = LINES_AT_ONCE;
    return (
      <Panel
        name="Diff"
        about={files.length > 0 && `${size}${takesNotes ? ". A line's number sends the agent a note on it." : ""}`}
      >
        {files.length > 1 && <FileList files={files} />}
        {files.map((file, index) => {
          const isOpen = !file.isGenerated && room > 0;
          if (isOpen) room -= file.lines.length;
          return <File key={`${file.path} ${file.added} ${file.removed}`} {...{ file, index, isOpen, onNote }} />;
        })}
        {(problem || !text) && <p class="padded soft">{problem ?? "No change."}</p>}
      </Panel>
    );
  }, [text, problem, takesNotes]);
}

function FileList({ files }: { files: DiffFile[] }) {
  function reveal(index: number) {
    const details = document.querySelector<HTMLDetailsElement>(`#file-${index}`);
    if (!details) return;
    details.open = true;
    details.scrollIntoView();
    details.querySelector("summary")?.focus();
  }
  return (
    <ol class="files bounded" aria-label="Files">
      {files.map((file, index) => (
        <li key={file.path}>
          <button type="button" class="quiet" onClick={() => reveal(index)}>
            {file.path} <Size file={file} />
          </button>
        </li>
      ))}
    </ol>
  );
}

function Size({ file: { added, removed } }: { file: DiffFile }) {
  return (
    <span class="size">
      <span class="good">+{added}</span> <span class="bad">-{removed}</span>
    </span>
  );
}

function File({ file, index, isOpen, onNote }: { file: DiffFile; index: number; isOpen: boolean; onNote?: OnNote }) {
  const [open, setOpen] = useState(isOpen);
  const [count, setCount] = useState(LINES_AT_ONCE);
  const { path, how, lines, isGenerated } = file;
  return (
    <details id={`file-${index}`} class="diff" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <strong>{path}</strong> <span class="soft">{[how, isGenerated && "generated"].filter(Boolean).join(", ")}</span>{" "}
        <Size file={file} />
      </summary>
      {open &&
        lines
          .slice(0, count)
          .map((line) => (
            <Line
              key={`${line.kind} ${line.number}`}
              line={line}
              isFirst={line === lines[1]}
              onNote={onNote && (() => onNote(path, line))}
            />
          ))}
      {open && lines.length > count && (
        <button type="button" class="quiet" onClick={() => setCount(count + LINES_AT_ONCE)}>
          Show more of its {lines.length} lines
        </button>
      )}
    </details>
  );
}

/** A file is one stop for Tab, and the arrow keys move between its lines. */
function Line({ line, isFirst, onNote }: { line: DiffLine; isFirst: boolean; onNote?(): void }) {
  if (line.kind === "hunk") return <div class="hunk" />;
  const words = wordsOf(line).map(({ text, isChanged }) => (isChanged ? h("mark", null, text) : text));
  return (
    <div class={line.kind}>
      {onNote ? (
        <button
          type="button"
          class="number"
          tabIndex={isFirst ? 0 : -1}
          aria-label={`Note on ${line.kind === "removed" ? "removed " : ""}line ${line.number}`}
          onClick={onNote}
          onKeyDown={moveFocus}
        >
          {line.number}
        </button>
      ) : (
        <span class="number">{line.number}</span>
      )}
      <code>{words}</code>
    </div>
  );
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const numbers = [...(event.currentTarget.closest("details")?.querySelectorAll<HTMLElement>(".number") ?? [])];
  numbers[numbers.indexOf(event.currentTarget) + by]?.focus();
}
