import { oneLine } from "../base/text.js";
import type { Access, Call, Policy, Verdict } from "./access.js";
import { hostOf } from "./rule-syntax.js";
import { findPlainRule } from "./rules.js";
import { ALLOWED, allowFlag, ask, refuse } from "./verdict.js";

export function judgeFetch(
  call: Call,
  { url, isPrivate }: Extract<Access, { kind: "fetch" }>,
  policy: Policy,
): Verdict {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.hostname.includes("*")) {
    return refuse(`${oneLine(url, 100)} is not a full http or https URL.`, null);
  }
  const host = hostOf(parsed);
  const rule = `WebFetch(domain:${host})`;
  if (!isPrivate) {
    if (policy.mode === "bypassPermissions" || findPlainRule(policy.allow, call)) return ALLOWED;
    return ask(`Fetching from ${host} needs approval.`, allowFlag(rule), [rule]);
  }
  const namingIt = policy.allow.filter(({ scope }) => scope.kind === "domain" && scope.host === host);
  if (findPlainRule(namingIt, call)) return ALLOWED;
  const reason = `${host} is a private address, which only a rule that names it allows.`;
  return ask(reason, allowFlag(rule), [`WebFetch(domain:${parsed.host}) at a private address`]);
}
