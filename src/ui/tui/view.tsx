/** @jsxImportSource react */
import { Box } from "ink";
import { Fragment } from "react";
import { wrapped } from "../../text/wrap.ts";
import { liveLine, sentenceOf } from "../format/run.ts";
import type { Cell } from "./cell.ts";
import { Footer, type FooterProps, footerOf } from "./footer.tsx";
import { notesOf, summaryOf } from "./header.ts";
import { layOut } from "./layout.ts";
import type { Item } from "./lists.ts";
import { Line, Lines, ListView, Title } from "./parts.tsx";
import type { Scene } from "./steering.ts";

interface ViewProps extends Scene, FooterProps {
  /** Why the open task could not be fetched. */
  problem: string | undefined;
  selected: Item | undefined;
  output: string[];
  /** The time that countdowns are measured from. It stands still while the daemon does not answer. */
  now: number;
}

export function View(props: ViewProps) {
  const { state, columns, rows } = props;
  const notes = notesOf(state, Date.now()).slice(0, Math.max(3, Math.floor(rows / 4)));
  const footer = footerOf(props);
  const height = Math.max(0, rows - 1 - notes.length - footer.lines.length - (footer.input ? 1 : 0));
  const link: Cell = state.connected
    ? { text: "● live", tone: "green", width: 6 }
    : { text: "○ stale", tone: "red", width: 7 };
  return (
    <Box flexDirection="column" width={columns}>
      <Line cells={[{ text: summaryOf(state), tone: state.connected ? "bold" : "dim" }, link]} />
      {notes.map((note) => (
        <Line key={note.text} cells={[note, ...(note.keys ? [{ text: note.keys, width: note.keys.length }] : [])]} />
      ))}
      <Box flexDirection="column" height={height} overflowY="hidden">
        <Body {...props} height={height} />
      </Box>
      <Footer {...footer} />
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
        <Lines lines={fitted(mode.lines.slice(mode.top), columns).slice(0, height - 1)} />
      </>
    );
  }
  if (mode.name === "task") {
    const lines = props.taskText?.lines ?? [{ text: props.problem ?? "Waiting for the daemon…", tone: "dim" }];
    const top = Math.max(0, Math.min(mode.top, lines.length - 1));
    const shown = lines.slice(top, top + height - 1);
    return (
      <>
        <Title name={`Task ${mode.id}`} about={`lines ${top + 1}–${top + shown.length} of ${lines.length}`} />
        <Lines lines={shown} />
      </>
    );
  }
  const { windows, outputHeight } = layOut(lists, selected, height);
  return windows.map((window) => (
    <Fragment key={window.list.name}>
      <ListView window={window} selected={selected} stale={!state.connected} />
      {["Workers", "Found"].includes(window.list.name) && outputHeight > 0 && (
        <Output {...props} height={outputHeight} />
      )}
    </Fragment>
  ));
}

function Output(props: ViewProps & { height: number }) {
  const { selected, output, columns, height } = props;
  const room = Math.max(0, height - 2);
  return (
    <>
      <Title name="Output" about={selected?.task && `${selected.task.id} · ${selected.task.title}`} />
      {height > 1 && <Line cells={[standingOf(props)]} />}
      <Box flexDirection="column" height={room} flexShrink={0}>
        {room > 0 && <Lines lines={fitted(output.slice(-room), columns).slice(-room)} />}
      </Box>
    </>
  );
}

function fitted(lines: string[], columns: number): Cell[] {
  return lines.flatMap((line) => wrapped(line, columns)).map((text) => ({ text }));
}

function standingOf({ selected, state, now }: ViewProps): Cell {
  const run = selected?.run;
  if (!run) return { text: selected ? "Nothing has run." : "No tasks yet. Press a to add one.", tone: "dim" };
  if (run.outcome) return { text: sentenceOf(run, now), tone: run.outcome === "succeeded" ? "green" : "red" };
  if (run.host !== state.status?.host) return { text: `Its output is on the host ${run.host}.`, tone: "dim" };
  if (run.visibilityCause) return { text: `No pane: ${run.visibilityCause} · ${liveLine(run, now)}`, tone: "yellow" };
  return { text: liveLine(run, now), tone: "dim" };
}
