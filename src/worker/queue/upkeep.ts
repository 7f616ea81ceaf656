import type { RelayBackendFactory } from "bullmq";

/** Remembers for `ms` any answer that is good. */
function remembering<Args extends unknown[], Answer>(
  ask: (...args: Args) => Promise<Answer>,
  ms: number,
  isGood: (answer: Answer) => boolean = () => true,
): (...args: Args) => Promise<Answer> {
  let last: { answer: Answer; at: number } | undefined;
  return async (...args) => {
    const at = performance.now();
    if (!last || !isGood(last.answer) || at - last.at >= ms) last = { answer: await ask(...args), at };
    return last.answer;
  };
}

/**
 * A relay renews its lease before it hands over each batch of messages, and trims its inbox before it reads the next:
 * two more round trips in the way of every permit. Channels have their own fence, so once in `ms` is enough.
 */
export function withLessUpkeep(makeBackend: RelayBackendFactory, ms: number): RelayBackendFactory {
  return (options) => {
    const backend = makeBackend(options);
    backend.heartbeat = remembering(backend.heartbeat.bind(backend), ms, (isAlive) => isAlive);
    backend.trimInbox = remembering(backend.trimInbox.bind(backend), ms);
    return backend;
  };
}
