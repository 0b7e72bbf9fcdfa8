export const EXIT = {
  failed: 1,
  usage: 2,
  noDaemon: 3,
  /** The same code as `timeout` uses. */
  wedged: 124,
  hangUp: 129,
  interrupted: 130,
  brokenPipe: 141,
} as const;
