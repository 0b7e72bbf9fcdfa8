/** Short enough to type, and free of letters that read alike. Never all digits, so never taken for a number. */
export function newId(): string {
  const letters = "abcdefghjkmnpqrstvwxyz0123456789";
  return Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte, at) => letters[byte % (at ? 32 : 22)]).join("");
}
