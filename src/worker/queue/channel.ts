import * as z from "zod";

export const frameSchema = z.object({
  channel: z.string(),
  /** The number of this piece, or without one, of the last that was sent. */
  seq: z.number(),
  /** How many pieces have arrived from the other end. */
  ack: z.number(),
  piece: z.string().optional(),
  /** The message goes on in the next piece. */
  more: z.boolean().optional(),
  /** Pieces after `ack` were lost. */
  again: z.boolean().optional(),
  /** Why the channel is closed. */
  end: z.string().optional(),
});
export type Frame = z.infer<typeof frameSchema>;

const PIECE_LENGTH = 256 * 1024;
/** Sent and not yet acknowledged. It bounds what one channel makes the server hold. */
const WINDOW_LENGTH = 8 * PIECE_LENGTH;
const MAX_MESSAGE_LENGTH = 256 * 1024 * 1024;
const BEATS_A_LEASE = 6;
const MAX_BEAT_MS = 1000;

/** A frame that `canWait` may be held back a moment, to travel with the next. */
type Transmit = (frame: Frame, canWait: boolean) => void;

interface Piece {
  seq: number;
  piece: string;
  more?: true;
}

/**
 * Messages between a run and one seat of a worker: each arrives once and in order, or the channel closes for good. The
 * server forgets what is in transit when it restarts, so each end keeps what it sent until the other has it. An end
 * that hears nothing for a lease closes, and that is the fence: nothing that comes later is acted on.
 */
export class Channel {
  readonly id: string;
  onMessage: (message: string) => void = () => undefined;
  /** Resolves to why it closed. */
  readonly closed: Promise<string>;
  isOpen = true;
  readonly #transmit: Transmit;
  #leaseMs: number;
  #onClose: (why: string) => void = () => undefined;
  readonly #unsent: Piece[] = [];
  readonly #unacknowledged: Piece[] = [];
  #lengthInTransit = 0;
  #lastSeq = 0;
  #sent = 0;
  #received = 0;
  #partial = "";
  #hasGap = false;
  // By the wall clock, which also runs while a machine sleeps.
  #heardAt = Date.now();
  #spokeAt = Date.now();
  #resentAt = 0;

  constructor(id: string, leaseMs: number, transmit: Transmit) {
    this.id = id;
    this.#leaseMs = leaseMs;
    this.#transmit = transmit;
    this.closed = new Promise((resolve) => {
      this.#onClose = resolve;
    });
  }

  send(message: string, canWait = false): void {
    if (!this.isOpen) return;
    for (let at = 0; at < message.length; at += PIECE_LENGTH) {
      const piece = message.slice(at, at + PIECE_LENGTH);
      this.#unsent.push({ seq: ++this.#lastSeq, piece, ...(at + PIECE_LENGTH < message.length && { more: true }) });
    }
    this.#fillWindow(canWait);
  }

  receive({ seq, ack, piece, more, again, end }: Frame): void {
    if (this.#closeIfExpired()) return;
    if (end !== undefined) return this.#close(end);
    this.#heardAt = Date.now();
    while ((this.#unacknowledged[0]?.seq ?? Infinity) <= ack)
      this.#lengthInTransit -= this.#unacknowledged.shift()?.piece.length ?? 0;
    if (again && this.#heardAt - this.#resentAt >= this.#beatMs) {
      this.#resentAt = this.#heardAt;
      for (const lost of this.#unacknowledged) this.#say(lost);
    }
    this.#fillWindow();
    if (piece !== undefined && seq === this.#received + 1) this.#accept(piece, more);
    else if (seq > this.#received) this.#hasGap = true;
  }

  /** Gives the lease that holds from now on, which is the shorter of the two. */
  agreeOnLease(theirsMs: number): number {
    this.#leaseMs = Math.min(this.#leaseMs, theirsMs);
    return this.#leaseMs;
  }

  /** Called several times a second. */
  tick(): void {
    if (this.#closeIfExpired()) return;
    if (this.#hasGap || Date.now() - this.#spokeAt >= this.#beatMs) this.#beat();
  }

  close(why: string): void {
    if (this.isOpen) this.#say({ seq: this.#sent, end: why });
    this.#close(why);
  }

  get #beatMs(): number {
    return Math.min(MAX_BEAT_MS, this.#leaseMs / BEATS_A_LEASE);
  }

  #accept(piece: string, more: boolean | undefined): void {
    this.#received++;
    this.#hasGap = false;
    const message = this.#partial + piece;
    this.#partial = more ? message : "";
    if (message.length > MAX_MESSAGE_LENGTH) return this.close("a message was too long");
    if (more) this.#beat();
    else this.onMessage(message);
  }

  #fillWindow(canWait = false): void {
    while (this.#unsent.length > 0 && this.#lengthInTransit < WINDOW_LENGTH) {
      const next = this.#unsent.shift() as Piece;
      this.#unacknowledged.push(next);
      this.#lengthInTransit += next.piece.length;
      this.#sent = next.seq;
      this.#say(next, canWait);
    }
  }

  #beat(): void {
    this.#say({ seq: this.#sent, ...(this.#hasGap && { again: true }) });
    this.#hasGap = false;
  }

  #say(frame: Omit<Frame, "channel" | "ack">, canWait = false): void {
    this.#spokeAt = Date.now();
    this.#transmit({ channel: this.id, ack: this.#received, ...frame }, canWait);
  }

  /** Whether it is closed, now or already. */
  #closeIfExpired(): boolean {
    if (Date.now() - this.#heardAt > this.#leaseMs) this.close(`nothing was heard for ${this.#leaseMs / 1000} s`);
    return !this.isOpen;
  }

  #close(why: string): void {
    this.isOpen = false;
    this.#onClose(why);
  }
}
