import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, posix, resolve } from "node:path";
import ignore, { type Ignore } from "ignore";
import { attempt } from "../base/errors.js";
import type { Policy, Rule, RuleKind, Scope } from "./access.js";
import { inMainCheckout } from "./copy.js";
import { isFolder, isInside, realPath } from "./paths.js";

type PathScope = Extract<Scope, { kind: "path" }>;

/** A name that only a wildcard matches. With it, a rule for all that is in a folder also matches the folder. */
const ANY_NAME = "\u0001";

const matchers = new WeakMap<PathScope, Ignore>();

export function pathScopes(specifier: string, kind: RuleKind, anchor: string): Scope[] {
  const isGuard = kind !== "allow";
  const [, start = "", rest = ""] = /^(\/\/|~\/|~$|\/|\.\/)?(.*)$/s.exec(specifier) ?? [];
  const [, ups = "", below = ""] = /^((?:\.\.(?:\/|$))*)(.*)$/s.exec(posix.normalize(`./${rest}`)) ?? [];
  const glob = /^(\.\/?)?$/.test(below) ? "**" : below;
  const scope = (base: string, pattern: string): Scope => ({ kind: "path", base, pattern, ignoresCase: isGuard });

  if (start === "" || start === "./") {
    const isBare = !glob.slice(0, -1).includes("/") && (isGuard || start === "");
    const floats = ups === "" && (isBare || (isGuard && /^[^/]+\/\*\*$/.test(glob)));
    return [scope(ups || ".", floats ? `**/${glob}` : `/${glob}`)];
  }
  const base = resolve(start === "//" ? "/" : start === "/" ? anchor : homedir(), ups);
  const realBase = realPathIfAny(base);
  const scopes = [...new Set([base, realBase])].map((each) => scope(each, `/${glob}`));
  // A guard on a link also holds for where it leads.
  const literal = /^(?:[^*?[\\/]+(?:\/|$))*/.exec(glob)?.[0] ?? "";
  const named = resolve(realBase, literal);
  const real = isGuard ? realPathIfAny(named) : named;
  if (real === named) return scopes;
  const tail = glob.slice(literal.length);
  return [...scopes, scope(dirname(real), `/${escapeGlob(basename(real))}${tail && `/${tail}`}`)];
}

/** A rule may name a folder that this user cannot enter. */
function realPathIfAny(path: string): string {
  return attempt(() => realPath(path)) ?? path;
}

function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]()]/g, "\\$&");
}

/** How a rule names this real path. It is the same in every copy of the repository. */
export function pathSpecifier(path: string, policy: Policy): string {
  if (isInside(policy.cwd, path)) return `./${escapeGlob(posix.relative(policy.cwd, path))}`;
  return `/${escapeGlob(inMainCheckout(path, policy))}`;
}

/** Whether the rule matches the path as it is spelled. A folder's path ends with a slash. */
export function matchesPath({ scope }: Rule, path: string, policy: Policy): boolean {
  if (scope.kind === "all") return true;
  if (scope.kind !== "path") return false;
  const base = isAbsolute(scope.base) ? scope.base : resolve(inMainCheckout(policy.cwd, policy), scope.base);
  const target = inMainCheckout(path.endsWith("/") ? path + ANY_NAME : path, policy);
  if (target === base || !isInside(base, target)) return false;
  if (scope.except && (isInside(scope.except, target) || isInside(resolve(path), scope.except))) return false;
  let matcher = matchers.get(scope);
  if (!matcher) {
    matcher = ignore({ ignorecase: scope.ignoresCase, allowRelativePaths: true }).add({ pattern: scope.pattern });
    matchers.set(scope, matcher);
  }
  return matcher.ignores(target.slice(base === "/" ? 1 : base.length + 1));
}

/** The path as it was given, and where its links lead. */
export function spellingsOf(path: string): string[] {
  const real = realPath(path);
  const ending = isFolder(real) ? "/" : "";
  return [...new Set([resolve(path), real])].map((spelling) => join(spelling, ending));
}

/** A deny or ask rule needs only one of the link and its target to match. */
export function findPathGuard(rules: readonly Rule[], path: string, policy: Policy): Rule | undefined {
  if (rules.length === 0) return undefined;
  const spellings = spellingsOf(path);
  return rules.find((rule) => spellings.some((spelling) => matchesPath(rule, spelling, policy)));
}

/** An allow rule needs both to match. */
export function allowsPath(rules: readonly Rule[], path: string, policy: Policy): boolean {
  if (rules.length === 0) return false;
  return spellingsOf(path).every((spelling) => rules.some((rule) => matchesPath(rule, spelling, policy)));
}
