import { Connection } from "../../../client/connection.ts";
import { findProject } from "../../../os/project.ts";
import { runTui } from "../../tui/run.ts";

export default async function tui(): Promise<undefined> {
  await runTui(new Connection(findProject(), "first"));
}
