import { randomInt } from "node:crypto";

/** Short enough to type, and free of letters that read alike. Never all digits, so never taken for a number. */
export function newId(): string {
  const letters = "abcdefghjkmnpqrstvwxyz0123456789";
  return Array.from({ length: 10 }, (_, at) => letters[randomInt(at ? 32 : 22)]).join("");
}
