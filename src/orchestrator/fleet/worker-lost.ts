/** An agent's worker is gone or going. Its transcript and its saved files are here, and it can go on elsewhere. */
export class WorkerLost extends Error {
  /** The worker handed it back between two steps, so nothing was lost with it. */
  readonly wasOrderly: boolean;

  constructor(cause: string, wasOrderly: boolean) {
    super(cause);
    this.wasOrderly = wasOrderly;
  }
}

/** What an agent changed on its worker cannot travel back. */
export class WorkTooLarge extends Error {}
