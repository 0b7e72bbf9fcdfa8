import type { Connection } from "../client/connection.ts";

export async function runTui(_connection: Connection): Promise<void> {}
