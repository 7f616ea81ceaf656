import { formatUsd } from "../../base/text.js";
import { impliedLimits, type Settings, UNPRICED_BUDGET_TOKENS } from "../../config/options.js";
import type { PermitRequest } from "../../loop/host.js";
import { type ModelInfo, USD_PER_SEARCH, worstCase } from "../../model/catalog.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { RunState } from "../../transcript/run-state.js";
import { USEFUL_TOKENS } from "./minute-caps.js";

const LAST_WORDS_TOKENS = 256;
/** The API states no bound on what one search adds to the input. This is well above what is usual. */
const SEARCH_RESULT_TOKENS = 50_000;

interface Requester {
  node: AgentNode;
  model: ModelInfo;
  request: PermitRequest;
}

export interface Caps {
  maxBudgetUsd: number;
  maxBudgetTokens: number | undefined;
}

/** With what is reserved. */
export type Spent = Record<"usd" | "tokens" | "unpricedTokens", number>;

/** A run's budget as it stands, or one that several runs share. */
export interface Purse extends Caps {
  spent: Spent;
  /** Requests that draw on it are in flight. */
  isBusy: boolean;
  isShared: boolean;
}

export interface Budgets extends Caps {
  childBudgetUsd: number | undefined;
  shared?: Purse | undefined;
}

export function spentBy({ root, committedTokens, unpricedTokens }: RunState): Spent {
  return { usd: root.treeUsd, tokens: committedTokens, unpricedTokens };
}

const DEFAULT_BUDGET_USD = impliedLimits().maxBudgetUsd;

export function budgetsOf({ maxBudgetUsd = DEFAULT_BUDGET_USD, maxBudgetTokens, childBudgetUsd }: Settings): Budgets {
  return { maxBudgetUsd, maxBudgetTokens, childBudgetUsd };
}

type Priced = Pick<ModelInfo, "id" | "price">;

function boundsOf(
  model: Priced,
  request: PermitRequest,
): { rounds: number; mostInputTokens: number; price: ReturnType<typeof worstCase> } {
  const { searches = 0, renewal } = request;
  // With each search the model reads all that came before again, and may write its fill again.
  const rounds = searches + 1;
  const mostInputTokens =
    rounds * (request.mostInputTokens + (searches * (SEARCH_RESULT_TOKENS + request.maxTokens)) / 2);
  const rates = worstCase(model, mostInputTokens, renewal);
  const share = request.batch?.priceShare ?? 1;
  const price = rates && {
    inputUsd: rates.inputUsd * share + searches * USD_PER_SEARCH,
    usdPerOutputToken: rates.usdPerOutputToken * share * rounds,
  };
  return { rounds, mostInputTokens, price };
}

/** A request's worst case, if it may write `maxTokens`. */
export function mostOf(
  model: Priced,
  request: PermitRequest,
  maxTokens = request.maxTokens,
): Pick<Funded, "usd" | "tokens"> {
  const { rounds, mostInputTokens, price } = boundsOf(model, request);
  return {
    usd: price && price.inputUsd + maxTokens * price.usdPerOutputToken,
    tokens: mostInputTokens + maxTokens * rounds,
  };
}

/** A child's budget covers its own children, or delegating would be a way round it. */
function accountOf(node: AgentNode): AgentNode | undefined {
  return node.lineage().findLast(({ depth }) => depth > 0);
}

function leftToChild({ childBudgetUsd = Infinity }: Budgets, account: AgentNode | undefined): number {
  return account ? childBudgetUsd - (account.treeUsd - account.earlierUsd) : Infinity;
}

/** The request's worst case fits every budget. */
export interface Funded {
  kind: "funded";
  maxTokens: number;
  usd: number | null;
  tokens: number;
}

export type Funding =
  | Funded
  /** It may fit once requests in flight have settled, as they mostly cost far less than they reserve. */
  | { kind: "wait"; on: "run" | "child" }
  | { kind: "wrap_up" | "exhausted" }
  | { kind: "pause"; cause: "budget_usd" | "budget_tokens"; reason: string };

/**
 * Decides whether a renewal of the cache may be paid for. It only saves dollars later, so it must leave as much again
 * for the work. Under a budget of tokens it is pure loss, since what it reads counts in full.
 */
export function fundRenewal(
  state: RunState,
  budgets: Budgets,
  { node, model, request }: Requester,
): Funded | undefined {
  const { usd, tokens } = mostOf(model, request);
  const { maxBudgetUsd, maxBudgetTokens, shared } = budgets;
  if (usd === null || (maxBudgetTokens ?? shared?.maxBudgetTokens) !== undefined) return undefined;
  const left = Math.min(
    maxBudgetUsd - state.root.treeUsd,
    leftToChild(budgets, accountOf(node)),
    shared ? shared.maxBudgetUsd - shared.spent.usd : Infinity,
  );
  return usd * 2 <= left ? { kind: "funded", maxTokens: request.maxTokens, usd, tokens } : undefined;
}

function pauseAt({ maxBudgetUsd, maxBudgetTokens, isShared }: Purse, unit: "usd" | "tokens"): Funding {
  const cap =
    unit === "usd"
      ? formatUsd(maxBudgetUsd)
      : `${maxBudgetTokens ?? UNPRICED_BUDGET_TOKENS} tokens${maxBudgetTokens ? "" : " for models with no known price"}`;
  const reason = isShared
    ? `The runs of this \`brood mcp\` have together reached its budget of ${cap}: the next request could pass it. Only the user can give more, with \`brood resume\` or by restarting the server.`
    : `The run has reached its budget of ${cap}: its next request could pass it. Resume with a higher --max-budget-${unit}.`;
  return { kind: "pause", cause: `budget_${unit}`, reason };
}

/** Decides what a request may spend. All that is spent or reserved is in `state`, so this keeps nothing itself. */
export function fund(
  state: RunState,
  budgets: Budgets,
  { node, model, request }: Requester,
  ...inFlight: ReadonlyMap<number, { node: AgentNode }>[]
): Funding {
  const { turn } = request;
  const { rounds, mostInputTokens, price } = boundsOf(model, request);
  const outputFor = (usd: number): number => {
    if (!price) return Infinity;
    return usd < price.inputUsd
      ? 0
      : price.usdPerOutputToken === 0
        ? Infinity
        : Math.floor((usd - price.inputUsd) / price.usdPerOutputToken);
  };
  let { maxTokens } = request;

  const account = accountOf(node);
  if (account && budgets.childBudgetUsd !== undefined && price) {
    const left = leftToChild(budgets, account);
    // A wrap-up reads all this again, and this reply too.
    const forWrapUp = price.inputUsd + USEFUL_TOKENS * price.usdPerOutputToken;
    const rereading = 1 + price.inputUsd / mostInputTokens / (price.usdPerOutputToken || Infinity);
    const withWrapUp = Math.floor(outputFor(left - forWrapUp) / rereading);
    const isLast = turn?.stage === "last" || (turn?.stage === "first" && withWrapUp < USEFUL_TOKENS);
    const affordable = isLast ? outputFor(left) : withWrapUp;
    if (affordable < maxTokens) {
      if (inFlight.flatMap((each) => [...each.values()]).some((other) => accountOf(other.node) === account))
        return { kind: "wait", on: "child" };
      if (affordable < (isLast ? LAST_WORDS_TOKENS : USEFUL_TOKENS))
        return { kind: turn?.stage === "middle" ? "wrap_up" : "exhausted" };
      maxTokens = affordable;
    }
  }

  const own = { ...budgets, spent: spentBy(state), isBusy: inFlight.some(({ size }) => size > 0), isShared: false };
  // The shared one first: where both are used up, a higher cap for the run would not help.
  for (const purse of budgets.shared ? [budgets.shared, own] : [own]) {
    const { maxBudgetUsd, maxBudgetTokens, spent } = purse;
    const byDollars = outputFor(maxBudgetUsd - spent.usd);
    const leftByDefault = price ? Infinity : UNPRICED_BUDGET_TOKENS - spent.unpricedTokens;
    const tokensLeft = maxBudgetTokens === undefined ? leftByDefault : maxBudgetTokens - spent.tokens;
    const byTokens = Math.floor((tokensLeft - mostInputTokens) / rounds);
    const affordable = Math.min(byDollars, byTokens);
    if (affordable >= maxTokens) continue;
    if (purse.isBusy) return { kind: "wait", on: "run" };
    if (affordable < USEFUL_TOKENS) return pauseAt(purse, byDollars <= byTokens ? "usd" : "tokens");
    maxTokens = affordable;
  }
  return { kind: "funded", maxTokens, ...mostOf(model, request, maxTokens) };
}
