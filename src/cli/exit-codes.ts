export const EXIT = {
  completed: 0,
  failed: 1,
  usage: 2,
  paused: 3,
  interrupted: 130,
  /** What a shell reports for a command whose reader went away. */
  closedPipe: 141,
  terminated: 143,
} as const;
