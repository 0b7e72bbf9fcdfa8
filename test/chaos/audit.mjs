import { isDeepStrictEqual } from "node:util";

/** Compares what the daemon says with what was sent, what the workers recorded, and what subscribers heard. */
export async function audit(box, sent, heard) {
  const starts = box.recorded("starts");
  const exits = new Map(box.recorded("exits").map((line) => line.split(" ")));
  const [lost, miscounted, garbled, wrongCodes, wronglyEnded] = [[], [], [], [], []];
  let lines = 0;

  for (const { id, kind, lines: count, acknowledged } of sent) {
    const response = await box.fetch(`/tasks/${id}`);
    const { runs = [], status } = await response.json();
    if (runs.length === 0 && (acknowledged || response.ok)) lost.push(id);
    if (kind === "agent" && response.ok && status !== "succeeded") wronglyEnded.push(`${id} ${status}`);
    for (const run of runs) {
      if (kind === "silent") {
        if (run.reason !== "first-token") wronglyEnded.push(`${id} ${run.reason}`);
        continue;
      }
      if (!starts.includes(`${id} ${run.attempt}`)) miscounted.push(`${id} never started`);
      if (run.state !== "exited" || run.reason === "lost") wronglyEnded.push(`${id} ${run.reason}`);
      if (String(run.exitCode) !== exits.get(run.id)) wrongCodes.push(`${id} ${run.exitCode}`);
      const output = await (
        await box.fetch(`/runs/${run.id}/output?stream=${kind === "agent" ? "transcript" : "stdout"}`)
      ).text();
      if (output !== Array.from({ length: count }, (_, n) => `${n + 1}\n`).join("")) garbled.push(id);
      lines += count;
    }
    if (starts.filter((line) => line.startsWith(`${id} `) && !line.endsWith("verify")).length > runs.length)
      miscounted.push(id);
  }

  const journal = [];
  for (let page = await box.events(); page.length > 0; page = await box.events(`after=${journal.at(-1).seq}`))
    journal.push(...page);
  return {
    lines,
    adoptions: journal.filter((row) => row.event === "adopted").length,
    faults: {
      "acknowledged tasks lost": lost,
      "attempts started twice": [...miscounted, ...starts.filter((line, index) => starts.indexOf(line) !== index)],
      "runs with lines lost or repeated": garbled,
      "wrong exit codes": wrongCodes,
      orphans: box.processes(true),
      "healthy workers killed, or other wrong verdicts": wronglyEnded,
      "gaps in the journal": [
        ...journal.filter((row, index) => row.seq !== (journal[index - 1]?.seq ?? 0) + 1),
        ...heard.filter((row) => !isDeepStrictEqual(journal[row.seq - 1], row)),
      ].map((row) => row.seq),
    },
  };
}
