const MiB = 2 ** 20;

export const LIMITS = {
  requestBytes: 16 * MiB,
  lineBytes: 8 * MiB,
  configBytes: MiB,
  planBytes: MiB,
  recordingBytes: 256 * MiB,
  messageBytes: 256 * 1024,
  messagesOfTask: 200,
  queuedTasks: 100_000,
  unsentSocketBytes: 4 * MiB,
} as const;

/** How many characters are kept from the end of an agent's message. */
export const TEXT_KEPT = 8192;
