import { basename, dirname } from "node:path";
import { isFolder, locate } from "../paths.js";
import { Doubt, quote } from "./doubt.js";
import { listOf } from "./lists.js";
import { hasAny, parseArguments, unknownOption } from "./options.js";
import { grep, ripgrep } from "./searches.js";
import { entriesOf } from "./tree.js";
import { type Argument, type Describe, reading, textsOf, type Usage } from "./usage.js";

const JQ_OPTIONS = `-C -M -R -S -a -c -e -j -n -r -s --compact-output --exit-status --indent= --null-input --raw-input
  --raw-output --slurp --sort-keys --tab`;
const HEAD_OPTIONS = "-# -q -v -c= -n= --bytes= --lines=";
const LS_OPTIONS = `-1 -A -C -F -G -R -S -X -a -d -g -h -i -l -n -o -p -r -s -t -v -I= --all --almost-all --color
  --group-directories-first --human-readable --ignore= --recursive --sort= --time-style=`;
const TREE_OPTIONS =
  "-C -F -a -d -f -h -i -n -s -I= -L= -P= --charset= --dirsfirst --du --filelimit= --gitignore --noreport --prune";
const DIFF_OPTIONS = `-B -N -Z -a -b -c -i -p -q -r -s -u -w -y -U= -W= -x= --brief --color --exclude= --ignore-all-space
  --recursive --side-by-side --strip-trailing-cr --suppress-common-lines --unified`;

const MAX_SEQUENCE = 1000;

const noFiles: Describe = () => ({});

function filesIn(args: readonly Argument[], options: string): Usage {
  const { operands, late } = parseArguments(args, options);
  return { reads: reading([...operands, ...late]) };
}

function filesWith(options: string): Describe {
  return (args) => filesIn(args, options);
}

/** For a program that, unless given one of `altering`, prints some of its input's lines as they are. */
function picksLines(options: string, ...altering: string[]): Describe {
  return (args, { input }) => {
    const parsed = parseArguments(args, options);
    const passesOn = parsed.operands.length === 0 && input?.kind === "names" && !hasAny(parsed, ...altering);
    return { reads: reading([...parsed.operands, ...parsed.late]), prints: passesOn ? input : undefined };
  };
}

const ls: Describe = (args, setting) => {
  const { operands, late, options } = parseArguments(args, LS_OPTIONS);
  const reads = reading([...operands, ...late]);
  if ([...options].some((option) => !/^-[1drtS]$/.test(option))) return { reads };
  const paths = operands.length > 0 ? textsOf(operands) : ["."];
  const names = (): string[] =>
    paths.flatMap((path) => {
      const place = locate(setting.folder, path);
      if (options.has("-d") || !isFolder(place)) return [path];
      return [
        ...(paths.length > 1 ? [`${path}:`] : []),
        ...entriesOf(place).flatMap(({ name }) => (name.startsWith(".") ? [] : name)),
      ];
    });
  return { reads, prints: listOf(names, setting) };
};

const jq: Describe = (args) => {
  const words = [...args];
  while (words.some(({ text }) => /^--arg(json)?$/.test(text))) {
    const taken = words.splice(
      words.findIndex(({ text }) => /^--arg(json)?$/.test(text)),
      3,
    );
    if (taken.some(({ globbed }) => globbed)) throw new Doubt("`--arg` has no plain value");
  }
  const [filter, ...files] = parseArguments(words, JQ_OPTIONS).operands;
  if (filter?.globbed || /(?<![.\w])(env|ENV|import|include|modulemeta)\b/.test(filter?.text ?? "")) {
    throw new Doubt("the `jq` filter may read the environment or other files");
  }
  return { reads: reading(files) };
};

const tree: Describe = (args) => {
  // It takes an option's value from the next word, and the letters that follow for more options.
  const bundled = args.find(({ text }) => /^-[^-]*[ILP]\D/.test(text));
  if (bundled) throw unknownOption(bundled.text);
  return filesIn(args, TREE_OPTIONS);
};

/** For a program that writes to its second file. */
function oneFile(describe: Describe): Describe {
  return (args, setting) => {
    const usage = describe(args, setting);
    if ((usage.reads?.length ?? 0) > 1) throw new Doubt("it would write to its second file");
    return usage;
  };
}

const diff: Describe = (args) => {
  const { operands, late } = parseArguments(args, DIFF_OPTIONS);
  // Given folders, it compares the files in them.
  return { reads: reading([...operands, ...late], "tree").map((read) => ({ ...read, followsLinks: true })) };
};

const wc: Describe = (args) => {
  const { operands, late } = parseArguments(args, "-L -c -l -m -w --bytes --chars --lines --max-line-length --words");
  return { reads: reading([...operands, ...late]), prints: operands.length === 0 ? { kind: "number" } : undefined };
};

/** `printf -v` and `%n` set variables, PATH among them. */
const printf: Describe = ([format]) => {
  if (!format || format.globbed || /^-(?!-.)|%|…/.test(format.text.replace(/%(%|-?\d*(\.\d+)?[bdfs])/g, " "))) {
    throw new Doubt(`the format ${quote(format?.text ?? "")} is not a plain one`);
  }
  if (format.text.startsWith("--") && !/^--[-\s]/.test(format.text)) throw unknownOption(format.text);
  return {};
};

/** Only tests of one file and comparisons: `test -v` evaluates its argument. */
const test: Describe = (args) => {
  const words = args[0]?.text === "!" ? args.slice(1) : args;
  const [first = "", second = ""] = textsOf(words);
  if (words.length === 3 && /^(==?|!=|-(eq|ne|[gl][te]))$/.test(second)) return {};
  if (words.length === 2 && /^-[nz]$/.test(first)) return {};
  if (words.length !== 2 || !/^-[Ldefhrswx]$/.test(first)) throw unknownOption(first);
  return { reads: reading(words.slice(1)) };
};

function printsText(text: (...args: string[]) => string): Describe {
  return (args) => {
    const isPlain = args.length > 0 && args.length <= 2 && !args.some((arg) => arg.globbed || /^-|…/.test(arg.text));
    return { prints: isPlain ? { kind: "text", text: text(...textsOf(args)) } : undefined };
  };
}

/** For a program that is harmless only with arguments of this form. */
function only(program: string, form: RegExp): Describe {
  return (args) => {
    const text = textsOf(args)
      .map((word) => word.replace(/\s/g, "_"))
      .join(" ");
    if (!form.test(text)) throw new Doubt(`${quote(`${program} ${text}`)} is not known to be harmless`);
    return {};
  };
}

const seq: Describe = (args) => {
  const [last = Number.NaN, first = 1] = args.length <= 2 ? textsOf(args).map(Number).reverse() : [];
  const isShort = Number.isInteger(first) && Number.isInteger(last) && Math.abs(last - first) < MAX_SEQUENCE;
  const numbers = Array.from({ length: isShort ? last - first + 1 : 0 }, (_, index) => first + index);
  return { prints: isShort ? { kind: "text", text: numbers.join("\n") } : undefined };
};

const node: Describe = ([option, ...files]) => {
  if (!/^(-c|--check)$/.test(option?.text ?? "")) throw new Doubt("`node` is not known to be harmless");
  return filesIn(files, "");
};

const pip = only("pip", /^(list( --format[= ]\w+| -e| --editable)*|show( -f| \w[\w.-]*)+)$/);

/** Programs that change nothing when given only the options listed. */
export const READERS: Record<string, Describe> = {
  ":": noFiles,
  "[": (args, setting) => test(args.slice(0, -1), setting),
  basename: printsText((path, suffix) => (path === suffix ? path : basename(path, suffix))),
  cat: picksLines("-A -E -T -b -e -n -s -t -v", "-A", "-E", "-T", "-b", "-e", "-n", "-t", "-v"),
  cksum: filesWith(""),
  cmp: filesWith("-b -l -s"),
  column: filesWith("-t -x -c= -s="),
  comm: filesWith("-1 -2 -3"),
  cut: filesWith("-s -b= -c= -d= -f= --complement --delimiter= --fields="),
  date: only("date", /^(-u ?)?(\+\S*|-I\w*)?$/),
  df: filesWith("-h -k"),
  diff,
  dirname: (args, setting) => (args.length === 1 ? printsText(dirname)(args, setting) : {}),
  du: filesWith("-a -b -c -h -k -m -s -d= --exclude= --max-depth="),
  echo: noFiles,
  egrep: grep,
  exit: noFiles,
  expand: filesWith("-t="),
  false: noFiles,
  fgrep: grep,
  file: filesWith("-b -i --brief --mime --mime-encoding --mime-type"),
  fold: filesWith("-s -w="),
  grep,
  head: picksLines(HEAD_OPTIONS, "-c", "--bytes", "-v"),
  hexdump: filesWith("-C -c -n= -s="),
  id: noFiles,
  jq,
  ls,
  md5sum: filesWith(""),
  nl: filesWith("-b= -n= -s= -v= -w="),
  node,
  npm: only(
    "npm",
    /^(run|root|prefix|(ls|list|explain|why|pkg get)( (--depth[= ]\d+|--(all|json|long|parseable|prod|dev|omit=\w+|workspaces)|[\w@][\w@/.-]*))*)$/,
  ),
  nproc: noFiles,
  od: filesWith("-a -b -c -x -A= -N= -j= -t="),
  paste: filesWith("-s -d="),
  pip,
  pip3: pip,
  printf,
  pwd: (args, { folder }) => ({ prints: args.length === 0 ? { kind: "text", text: folder } : undefined }),
  readlink: filesWith("-e -f"),
  realpath: filesWith(""),
  rev: filesWith(""),
  rg: ripgrep,
  seq,
  set: only("set", /^([-+][eux]+ ?|[-+][eux]*o (pipefail|errexit|nounset) ?)+$/),
  sha1sum: filesWith(""),
  sha256sum: filesWith(""),
  shasum: filesWith("-a="),
  sleep: noFiles,
  sort: picksLines("-V -b -d -f -g -h -n -r -s -u -z -k= -t= --numeric-sort --reverse --unique"),
  stat: filesWith("-c= --format="),
  tac: picksLines(""),
  tail: picksLines(HEAD_OPTIONS, "-c", "--bytes", "-v"),
  test,
  tr: noFiles,
  tree,
  true: noFiles,
  type: noFiles,
  uname: noFiles,
  uniq: oneFile(picksLines("-c -d -i -u -f= -s= --count", "-c", "--count")),
  wc,
  which: noFiles,
  whoami: noFiles,
  xxd: oneFile(filesWith("-p -c= -g= -l= -s=")),
};
