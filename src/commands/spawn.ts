import { Refusal } from "../contract/refusal.ts";
import type { Command } from "./command.ts";

export const spawn: Command<"spawn"> = async ({ runs }, { params: { id } }) => {
  const wrapper = await runs.wrapperForCaller(id);
  if (!wrapper) throw new Refusal(409, `Run ${id} does not wait for its caller to start it.`, "id");
  return wrapper;
};
