import { basename } from "node:path";
import { isKnown, UNKNOWN } from "./loose-words.js";

/** What one command runs in its turn. A script of `UNKNOWN` comes from somewhere that cannot be seen. */
export interface Launch {
  commands?: string[][];
  scripts?: string[];
}

const SHELLS = new Set("ash bash csh dash fish ksh mksh rbash sh tcsh zsh".split(" "));

/** Programs that run their arguments as a command, with the number of operands that come before it. */
const PREFIXES = new Map([
  ...`builtin busybox caffeinate command doas env exec fakeroot ionice ltrace nice noglob nohup npx bunx parallel
    setsid stdbuf strace sudo time unbuffer unshare watch xargs`
    .split(/\s+/)
    .map((name) => [name, 0] as const),
  ..."chroot chrt flock taskset timeout".split(" ").map((name) => [name, 1] as const),
]);

/** For programs that take a shell line as the value of an option, that option. */
const SCRIPT_OPTIONS = new Map([
  ["env", /^(-[a-zA-Z]*S|--split-string=?)/],
  ..."flock npx runuser script su".split(" ").map((name) => [name, /^(-[a-zA-Z]*c|--command=?|--call=?)/] as const),
]);

const XARGS_TAKES_VALUE = /^(-[0oprtx]*[adEIJLnPs]|--(arg-file|delimiter|max-(args|chars|procs)|process-slot-var))$/;

export function launchOf([program = "", ...args]: readonly string[]): Launch {
  const name = basename(program);
  if (SHELLS.has(name)) return { scripts: shellScripts(args) };
  switch (name) {
    case "eval":
      return { scripts: [args.filter((arg) => arg !== "--").join(" ")] };
    case "trap":
      return { scripts: args.filter((arg) => arg !== "--").slice(0, 1) };
    case "source":
    case ".":
      return { scripts: args.some(isStream) ? [UNKNOWN] : [] };
    // These give a program another name, or run one from a setting.
    case "alias":
    case "enable":
    case "hash":
    case "compgen":
    case "mapfile":
    case "readarray":
      return { scripts: args.some((arg) => /=|^-\w*[pfCFW]/.test(arg) || !isKnown(arg)) ? [UNKNOWN] : [] };
    case "find":
      return { commands: findActions(args) };
    case "git":
      return { commands: withoutGitOptions(args) };
    case "command":
      return /^-[vV]$/.test(args[0] ?? "") ? {} : prefixLaunch(name, args);
    default:
      return prefixLaunch(name, args);
  }
}

function prefixLaunch(name: string, args: readonly string[]): Launch {
  const operands = PREFIXES.get(name);
  const rest = name === "xargs" ? withInput(args) : args;
  const commands = operands === undefined ? [] : commandsAfter(rest, operands);
  const scripts = name === "watch" || name === "parallel" ? commands.map((words) => words.join(" ")) : [];
  const option = SCRIPT_OPTIONS.get(name);
  const index = option ? args.findIndex((arg) => option.test(arg)) : -1;
  if (option && index >= 0) scripts.push(args.slice(index).join(" ").replace(option, ""));
  if (name === "sudo" && commands.length === 0 && args.some((arg) => /^-\w*[si]/.test(arg))) scripts.push(UNKNOWN);
  return { commands, scripts };
}

/** A word after an option may be its value or the command, so both readings are given. */
function commandsAfter(args: readonly string[], operands: number): string[][] {
  const commands: string[][] = [];
  let certainWords = 0;
  for (const [index, arg] of args.entries()) {
    if (/^(-|\w+=)/.test(arg)) continue;
    commands.push(args.slice(index));
    const mayBeValue = /^-[^=]+$/.test(args[index - 1] ?? "") && !/^(-0|--)$/.test(args[index - 1] ?? "");
    if (!mayBeValue && ++certainWords > operands) break;
  }
  return commands;
}

/** The command of `xargs`, with what it reads put in. */
function withInput(args: readonly string[]): string[] {
  let placeholder: string | undefined;
  let index = 0;
  for (; args[index]?.startsWith("-"); index++) {
    const option = args[index] ?? "";
    const value = XARGS_TAKES_VALUE.test(option) ? args[++index] : undefined;
    const replacing = /^(?:-[0oprtx]*[IiJ]|--replace=?)(.*)/s.exec(option);
    if (replacing) placeholder = replacing[1] || value || "{}";
  }
  const command = args.slice(index);
  if (placeholder !== undefined) return command.map((word) => word.replaceAll(placeholder, UNKNOWN));
  return command.length > 0 ? [...command, UNKNOWN] : [];
}

function shellScripts(args: readonly string[]): string[] {
  const operands = args.filter(
    (arg, index) => !/^[-+]/.test(arg) && !/^([-+]\w*[oO]|--\w*-?file)$/.test(args[index - 1] ?? ""),
  );
  const [first] = operands;
  if (args.some((arg) => /^-[a-zA-Z]*c/.test(arg))) return [first ?? UNKNOWN];
  if (args.length === 1 && args[0] === "--version") return [];
  // A script in a file is as closed to the rules as any other program.
  return first === undefined || isStream(first) || args.some((arg) => /^-[a-zA-Z]*s/.test(arg)) ? [UNKNOWN] : [];
}

function isStream(path: string): boolean {
  return path.startsWith(UNKNOWN) || /^\/(dev|proc)\//.test(path);
}

function findActions(args: readonly string[]): string[][] {
  return args.flatMap((arg, start) => {
    if (!/^-(exec|ok)(dir)?$/.test(arg)) return [];
    const rest = args.slice(start + 1);
    const end = rest.findIndex((word, index) => word === ";" || (word === "+" && rest[index - 1] === "{}"));
    return [(end < 0 ? rest : rest.slice(0, end)).map((word) => word.replaceAll("{}", UNKNOWN))];
  });
}

/** So that a rule for `git push` sees `git -C sub push`. */
function withoutGitOptions(args: readonly string[]): string[][] {
  let index = 0;
  while (args[index]?.startsWith("-"))
    index += /^(-[cC]|--(git-dir|work-tree|namespace))$/.test(args[index] ?? "") ? 2 : 1;
  return index > 0 ? [["git", ...args.slice(index)]] : [];
}
