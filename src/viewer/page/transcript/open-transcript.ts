import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import type { AgentRow, Compaction, Entry, Spot, TranscriptPage } from "../../protocol.js";
import { usePolling } from "../hooks.js";
import { attemptOf, hrefOf, withAgent } from "../route.js";
import { useRun } from "../run-context.js";
import type { Attempt } from "../source.js";

const POLL_MS = 600;

export interface OpenTranscript {
  of: Attempt;
  page: TranscriptPage;
  /** The compaction that took a record out of the context, by the record's number. */
  takenBy: Map<number, Compaction>;
  /** It is an attempt of a suite, with that outcome. */
  hasErrored: boolean;
  hrefTo: (spot: Spot) => string;
  /** Puts the whole record in place of one that was clipped. */
  unclip: (entry: Entry) => Promise<void>;
}

interface Held {
  /** Of the attempt and the spot that the page was read for. */
  key: string;
  attempt: number;
  page: TranscriptPage;
}

export const TranscriptContext = createContext<OpenTranscript | undefined>(undefined);

export function useTranscript(): OpenTranscript {
  return useContext(TranscriptContext) as OpenTranscript;
}

/** The page of the agent's transcript that the route names, growing as the agent works. */
export function useFollowedTranscript(row: AgentRow): { transcript?: OpenTranscript; error?: string } {
  const { run, route, source, canSteer } = useRun();
  const of = { run: run.id, agent: row.id, attempt: attemptOf(route, row.attempt) };
  const spot = { page: route.page, turn: route.turn, record: route.record };
  const key = JSON.stringify([of, spot]);
  const held = useRef<Held>(undefined);
  // Kept apart from the page, which may arrive after them.
  const unclipped = useRef(new Map<string, Entry>());
  const [, setVersion] = useState({});
  function hold(next: Held): void {
    const entries = next.page.entries.map((entry) => unclipped.current.get(`${next.attempt}/${entry.n}`) ?? entry);
    held.current = { ...next, page: { ...next.page, entries } };
    setVersion({});
  }

  const error = usePolling(
    async (isCurrent) => {
      const before = held.current?.key === key ? held.current.page : undefined;
      const after = before?.entries.at(-1)?.n ?? 0;
      const added = await source.transcript(of, spot, after);
      if (!isCurrent()) return undefined;
      const kept = before?.page === added.page ? (held.current?.page.entries ?? []) : [];
      const entries = [...kept, ...added.entries];
      if (JSON.stringify({ ...before, entries: [] }) !== JSON.stringify(added))
        hold({ key, attempt: of.attempt, page: { ...added, entries } });
      return canSteer ? POLL_MS : undefined;
    },
    [key, canSteer, row.status, row.turns],
  );

  if (held.current?.attempt !== of.attempt) return { error };
  const { page } = held.current;
  const taken = page.compactions.flatMap((by) => [...by.cleared, ...by.removed].map((n) => [n, by] as const));
  const transcript: OpenTranscript = {
    of,
    page,
    takenBy: new Map(taken),
    hasErrored: row.word === "errored",
    hrefTo: (target) => hrefOf(withAgent(route, row.id, { ...target, attempt: of.attempt })),
    async unclip({ n }) {
      unclipped.current.set(`${of.attempt}/${n}`, await source.entry(of, n));
      if (held.current) hold(held.current);
    },
  };
  return { transcript, error };
}
