import { Box } from "ink";
import { Fragment } from "react";
import { liveLine, sentenceOf } from "../format/run.ts";
import type { Cell } from "./cell.ts";
import { Footer } from "./footer.tsx";
import { notesOf, summaryOf } from "./header.ts";
import { layOut } from "./layout.ts";
import type { Item } from "./lists.ts";
import { Line, ListView, Prose, Title } from "./parts.tsx";
import type { Mode, Scene } from "./steering.ts";

const MOST_NOTES = 2;

interface ViewProps extends Pick<Scene, "state" | "lists"> {
  mode: Mode;
  notice: Cell | null;
  selected: Item | undefined;
  output: string[];
  columns: number;
  rows: number;
  /** The time that countdowns are measured from. It stands still while the daemon does not answer. */
  now: number;
}

export function View(props: ViewProps) {
  const { state, mode, notice, columns, rows } = props;
  const notes = notesOf(state, Date.now()).slice(0, MOST_NOTES);
  const height = Math.max(0, rows - notes.length - 2);
  const link: Cell = state.connected
    ? { text: "● live", tone: "green", width: 6 }
    : { text: "○ stale", tone: "red", width: 7 };
  return (
    <Box flexDirection="column" width={columns}>
      <Line cells={[{ text: summaryOf(state), tone: state.connected ? "bold" : "dim" }, link]} />
      {notes.map((note) => (
        <Line key={note.text} cells={[note]} />
      ))}
      <Box flexDirection="column" height={height} overflowY="hidden">
        <Body {...props} height={height} />
      </Box>
      <Footer mode={mode} notice={notice} />
    </Box>
  );
}

function Body(props: ViewProps & { height: number }) {
  const { mode, lists, selected, state, output, columns, height } = props;
  if (mode.name === "attached") return <Output {...props} output={output.slice(0, output.length - mode.back)} />;
  if (mode.name === "page") {
    return (
      <>
        <Title name={mode.title} />
        <Prose lines={mode.lines.slice(mode.top)} columns={columns} height={height - 1} keep="start" />
      </>
    );
  }
  const { windows, outputHeight } = layOut(lists, selected, height);
  return windows.map((window) => (
    <Fragment key={window.list.name}>
      <ListView window={window} selected={selected} stale={!state.connected} />
      {window.list.name === "Workers" && outputHeight > 0 && <Output {...props} height={outputHeight} />}
    </Fragment>
  ));
}

function Output(props: ViewProps & { height: number }) {
  const { selected, output, columns, height } = props;
  return (
    <>
      <Title name="Output" about={selected?.task && `${selected.task.id} · ${selected.task.title}`} />
      {height > 1 && <Line cells={[standingOf(props)]} />}
      <Prose lines={output} columns={columns} height={height - 2} keep="end" />
    </>
  );
}

function standingOf({ selected, state, now }: ViewProps): Cell {
  const run = selected?.run;
  if (!run) return { text: selected ? "Nothing has run." : "No tasks yet. Press a to add one.", tone: "dim" };
  if (run.outcome) return { text: sentenceOf(run, now), tone: run.outcome === "succeeded" ? "green" : "red" };
  if (run.host !== state.status?.host) return { text: `Its output is on the host ${run.host}.`, tone: "dim" };
  if (run.visibilityCause) return { text: `No pane: ${run.visibilityCause} · ${liveLine(run, now)}`, tone: "yellow" };
  return { text: liveLine(run, now), tone: "dim" };
}
