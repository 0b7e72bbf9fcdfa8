type Status = 400 | 401 | 403 | 404 | 409 | 413 | 429 | 500 | 503 | 507;

/** An error whose message is written for the user. It crosses the API as `application/problem+json`. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly status: Status;
  readonly field: string | undefined;

  constructor(status: Status, message: string, field?: string) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || codeOf(error) || error.name : String(error);
}

/** The `code` of a system or SQLite error. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
