import type * as run from "../../contract/run.ts";

/** The contract's name for a plain command. Importing its value would bring zod into the page, whose policy forbids `eval`. */
export const PLAIN: typeof run.PLAIN = "command";
