export const EXIT = {
  failed: 1,
  usage: 2,
  noDaemon: 3,
  /** As `timeout` has it. */
  wedged: 124,
  interrupted: 130,
  brokenPipe: 141,
} as const;
