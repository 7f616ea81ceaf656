import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type BackendFactory,
  createPostgresBackend,
  createPostgresRelayBackend,
  createRedisRelayBackend,
  Queue,
  type QueueOptions,
  Relay,
  type RelayBackendFactory,
  Worker,
} from "bullmq";
import type { Redis } from "ioredis";
import { UsageError } from "../../base/errors.js";
import { startLimit, type TimeLimit } from "../../base/time-limit.js";
import { lacksPassword, queueKindOf, withoutPassword } from "../../config/queue-url.js";
import type { Warn } from "../../transcript/jsonl.js";
import { describeFailure, describeRefusal } from "./refusals.js";
import { withLessUpkeep } from "./upkeep.js";

/** Of the queue, of the relay's namespace and of every key in Redis. */
const NAME = "brood";
const CONNECT_MS = 5000;
const RECONNECT_MS = 250;
const CLOSE_MS = 2000;
/** In an outage, every connection complains several times a second. */
const QUIET_MS = 30_000;
const MAX_MESSAGE_BYTES = 8 * 1024 * 1024;

/** How BullMQ reaches one kind of server. Its classes are the same for all, whatever its types say. */
interface Driver {
  connection: QueueOptions["connection"];
  backend?: BackendFactory;
  relayBackend?: RelayBackendFactory;
  /** Resolves when all that was written so far would survive a crash. */
  flush?(): Promise<void>;
  /** Ends what a server that is down would keep waiting for ever. */
  disconnect?(): void;
}

async function redisDriver(address: string, onError: (error: unknown) => void): Promise<Driver> {
  const { Redis: Client } = await import("ioredis");
  const clients = new Set<Redis>();
  // BullMQ makes more connections from the first, and cannot close those while the server is down.
  const connect = (overrides?: object): Redis => {
    const options = { maxRetriesPerRequest: null, retryStrategy: () => RECONNECT_MS, ...overrides };
    const client = Object.assign(new Client(address, options), { duplicate: connect });
    clients.add(client.on("error", onError));
    return client;
  };
  return { connection: connect(), disconnect: () => clients.forEach((client) => client.disconnect()) };
}

function postgresDriver(connectionString: string): Driver {
  const sockets = new Set<Socket>();
  const stream = (): Socket => {
    const socket = new Socket();
    sockets.add(socket);
    return socket.once("close", () => sockets.delete(socket));
  };
  // The driver leaves a login that it gave up open until the server's own timeout. Ending one in use would throw.
  const disconnect = (): void => sockets.forEach((socket) => socket.unref());
  const connection = {
    connectionString,
    stream,
    migrate: true,
    max: 4,
    // A turn outlasts the pool's own limit, and a permit would then wait for a new connection.
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: CONNECT_MS,
    // No job or message has to survive a crash, so none waits for the server's disk.
    options: "-c synchronous_commit=off",
  };
  // A commit that waits for the disk takes all earlier ones along.
  const flush = async (): Promise<void> => {
    const { Client } = await import("pg");
    const client = new Client({ connectionString, stream }).on("error", () => undefined);
    await client.connect();
    await client.query("UPDATE bullmq.migration SET name = name WHERE version = 1").finally(() => client.end());
  };
  return {
    connection,
    backend: createPostgresBackend,
    relayBackend: createPostgresRelayBackend,
    flush,
    disconnect,
  } as unknown as Driver;
}

/** One process's connections to the queue server. */
export class QueueServer {
  /** Without its password. */
  readonly address: string;
  readonly leaseMs: number;
  /** @internal */
  relay!: Relay;
  /** Gets what other processes `send` to this one. */
  onMessage: (data: unknown) => void = () => undefined;
  readonly #wholeAddress: string;
  readonly #warn: Warn;
  readonly #parts: { close(force?: boolean): Promise<void> }[] = [];
  #driver!: Driver;
  #refuse: ((error: unknown) => void) | undefined;
  #quietUntil = 0;
  #closed: Promise<void> | undefined;

  private constructor(address: string, leaseMs: number, warn: Warn) {
    this.address = withoutPassword(address);
    this.leaseMs = leaseMs;
    this.#wholeAddress = address;
    this.#warn = warn;
  }

  /** Throws a `UsageError` within seconds if the server cannot be used. */
  static async connect(address: string, leaseSeconds: number, warn: Warn): Promise<QueueServer> {
    const kind = queueKindOf(address);
    if (lacksPassword(address))
      throw new UsageError(
        `The password of ${address} is not saved with a run. Give --queue again, or set BROOD_QUEUE. With --queue none, children run here.`,
      );
    const server = new QueueServer(address, Math.round(leaseSeconds * 1000), warn);
    const refused = new Promise<never>((_, reject) => {
      server.#refuse = reject;
    });
    let limit: TimeLimit | undefined;
    try {
      server.#driver = kind === "redis" ? await redisDriver(address, server.report) : postgresDriver(address);
      // The time that the driver takes to load is not the server's.
      limit = startLimit(CONNECT_MS, () => server.report(`it did not answer in ${CONNECT_MS / 1000} s`));
      await Promise.race([refused, server.#startRelay()]);
      return server;
    } catch (error) {
      if (kind === "redis") server.#driver?.disconnect?.();
      await server.close();
      throw new UsageError(describeRefusal(error, address));
    } finally {
      limit?.clear();
      server.#refuse = undefined;
    }
  }

  /** For a failure that mends itself when the server is back. */
  readonly report = (error: unknown): void => {
    if (this.#refuse) return this.#refuse(error);
    if (error instanceof SyntaxError) return this.#warn("A malformed message was dropped: it is not JSON.");
    if (Date.now() < this.#quietUntil) return;
    this.#quietUntil = Date.now() + QUIET_MS;
    this.#warn(
      `The queue at ${this.address} failed, and is being tried again: ${describeFailure(error, this.#wholeAddress)}`,
    );
  };

  /** It may be lost on the way. */
  async send(node: string, data: unknown): Promise<void> {
    await this.relay.publish(`to.${node}`, data).catch(this.report);
  }

  /** The end at which runs ask for seats. */
  /** @internal */
  queue(): Queue {
    const { connection, backend } = this.#driver;
    const options = { connection, prefix: NAME, streams: { events: { maxLen: 10 } } };
    return this.#keep(new Queue(NAME, options, backend as never) as Queue);
  }

  /** The end at which a worker takes them, one by one, as it has room. */
  /** @internal */
  worker(): Worker {
    const { connection, backend } = this.#driver;
    const timing = { lockDuration: this.leaseMs, stalledInterval: Math.ceil(this.leaseMs / 2), drainDelay: 1 };
    return this.#keep(new Worker(NAME, null, { connection, prefix: NAME, ...timing }, backend as never) as Worker);
  }

  /** `lastWords` go out first, if the server is there to take them. */
  close(lastWords?: Promise<unknown>): Promise<void> {
    this.#closed ??= this.#close(lastWords);
    return this.#closed;
  }

  async #close(lastWords: Promise<unknown> | undefined): Promise<void> {
    this.#quietUntil = Infinity;
    const closing = new AbortController();
    const inTime = (work: Promise<unknown> | undefined): Promise<unknown> =>
      Promise.race([work, sleep(CLOSE_MS, undefined, { signal: closing.signal })]).catch(() => undefined);
    await inTime(lastWords);
    await inTime(Promise.allSettled(this.#parts.map((part) => part.close(true))));
    closing.abort();
    this.#driver?.disconnect?.();
  }

  async #startRelay(): Promise<void> {
    const { connection, relayBackend = createRedisRelayBackend } = this.#driver;
    // A server that has restarted learns of this process at its next heartbeat.
    const timing = { leaseDuration: this.leaseMs, heartbeatInterval: Math.min(1000, Math.ceil(this.leaseMs / 6)) };
    const backend = withLessUpkeep(relayBackend, timing.heartbeatInterval / 2);
    const names = { prefix: NAME, namespace: NAME };
    this.relay = this.#keep(new Relay({ connection, backend, ...names, ...timing, maxMessageSize: MAX_MESSAGE_BYTES }));
    await this.relay.subscribe(`to.${this.relay.nodeId}`, ({ data }) => this.onMessage(data));
    // If a crash took back new tables, or left this process known without its subscription, nothing would mend that.
    await this.#driver.flush?.();
  }

  #keep<Part extends Relay | Queue | Worker>(part: Part): Part {
    this.#parts.push(part);
    (part as Relay).on("error", this.report);
    return part;
  }
}
