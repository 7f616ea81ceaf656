import { useEffect, useState } from "preact/hooks";
import type { Spot } from "../protocol.js";

const WORDS = ["view", "show", "filter", "sort", "text", "part", "case", "outcome"] as const;
const NUMBERS = ["attempt", "page", "record", "match", "sheet", "hits"] as const;
const PATH = /^#\/runs\/([\w-]+)(?:\/agents\/(\w+)(?:\/turns\/(\d+))?)?/;

/** All that says what is on the screen. It lives in the address's fragment, so every view has a link. */
export interface Route extends Spot, Partial<Record<(typeof WORDS)[number], string>> {
  run?: string;
  agent?: string;
  attempt?: number;
  /** The page of a suite's cases. */
  sheet?: number;
  /** The page of a search's matches. */
  hits?: number;
  /** Which match of `text`, in that `part` of the record. */
  match?: number;
}

/** As a record's number: the end of a transcript, wherever that comes to be. */
export const THE_END = 999_999_999;

function namesPlace({ page, turn, record = THE_END }: Spot): boolean {
  return page !== undefined || turn !== undefined || record !== THE_END;
}

/** A place in a transcript is in the first attempt unless the link says otherwise, so that a redo does not move it. */
export function attemptOf(route: Route, latest: number): number {
  return Math.min(route.attempt ?? (namesPlace(route) ? 1 : latest), latest);
}

function currentRoute(): Route {
  const [, run, agent, turn] = PATH.exec(location.hash) ?? [];
  const params = new URLSearchParams(location.hash.split("?")[1]);
  const route: Route = { run, agent, turn: turn === undefined ? undefined : Number(turn) };
  for (const name of WORDS) route[name] = params.get(name) ?? undefined;
  for (const name of NUMBERS) route[name] = Math.abs(Number.parseInt(params.get(name) ?? "", 10)) || undefined;
  return route;
}

export function hrefOf(given: Route): string {
  const route = given.attempt === 1 && namesPlace(given) ? { ...given, attempt: undefined } : given;
  const { run, agent, turn } = route;
  const path = [run && `runs/${run}`, agent && `agents/${agent}`, agent && turn !== undefined && `turns/${turn}`];
  const params = [...WORDS, ...NUMBERS].flatMap((name) => (route[name] ? [[name, String(route[name])]] : []));
  return `#/${path.filter(Boolean).join("/")}${params.length > 0 ? `?${new URLSearchParams(params)}` : ""}`;
}

/** The same view with another agent open, or none. */
export function withAgent(
  route: Route,
  agent: string | undefined,
  spot: Spot & Pick<Route, "attempt" | "part" | "match"> = {},
): Route {
  const { attempt, page, turn, record, part, match } = spot;
  return { ...route, agent, attempt, page, turn, record, part, match };
}

/** `replace` is for small steps, such as a typed letter, that the Back button should skip. */
export function go(route: Route, how?: "replace"): void {
  history[how ? "replaceState" : "pushState"](null, "", hrefOf(route));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
