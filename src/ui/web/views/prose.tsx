import { h } from "preact";
import { plainText } from "../../../text/text.ts";

/** Text in which what stands between backticks is shown as code. */
export function Prose({ text }: { text: string }) {
  const parts = plainText(text).split(/(?<!`)`([^`\n]+)`(?!`)/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part))}</>;
}
