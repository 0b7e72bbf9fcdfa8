import { Connection } from "../../../client/connection.ts";
import { findProject } from "../../../os/project.ts";
import { openDashboard } from "../browser.ts";
import type { Invocation } from "../invocation.ts";

export default async function open({ options }: Invocation<{ print?: boolean }>): Promise<undefined> {
  await openDashboard(new Connection(findProject(), "first"), Boolean(options.print));
}
