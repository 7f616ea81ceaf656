import { hasAny, type ParsedArguments, parseArguments, unknownOption } from "./options.js";
import { type Argument, type Describe, Doubt, quote, reading } from "./usage.js";

const SEARCH_OPTIONS = `-e= --regexp= -A= -B= -C= -m= --after-context= --before-context= --context= --max-count=
  -F -H -P -a -c -i -l -n -o -q -s -v -w -x --color --count --files-with-matches --files-without-match --fixed-strings
  --ignore-case --invert-match --line-number --no-filename --only-matching --quiet --with-filename --word-regexp`;
const GREP_OPTIONS = `${SEARCH_OPTIONS} -# -E -G -I -L -R -b -h -r --extended-regexp --recursive
  --include= --exclude= --exclude-dir=`;
const RIPGREP_OPTIONS = `${SEARCH_OPTIONS} -I -N -S -U -M= -T= -g= -t= --glob= --iglob= --type= --type-not= --sort=
  --max-depth= --max-columns= --column --count-matches --files --heading --hidden --json --multiline --no-heading
  --smart-case --vimgrep`;
const HEAD_OPTIONS = "-# -q -v -c= -n= --bytes= --lines=";

const FIND_WORDS = new Set(
  "( ) ! -a -and -not -o -or -depth -empty -executable -print -print0 -prune -quit".split(" "),
);
const FIND_TESTS = new Set(
  "-iname -ipath -iregex -maxdepth -mindepth -mmin -mtime -name -path -perm -printf -regex -size -type".split(" "),
);

/** Only printing a range of lines: other scripts can write files and run programs. */
const SED_PRINT = /^((\d+|\$)(,(\+?\d+|\$))?[pq](;\s*|$))+$/;

const noFiles: Describe = () => ({});

function filesWith(options: string): Describe {
  return (args) => {
    const { operands, late } = parseArguments(args, options);
    return { reads: reading([...operands, ...late]) };
  };
}

/** The operands after the pattern, if that was given as one. */
function searched(parsed: ParsedArguments): Argument[] {
  if (hasAny(parsed, "-e", "--regexp", "--files")) return parsed.operands;
  if (parsed.operands[0]?.globbed) throw new Doubt("its pattern is an unquoted glob");
  return parsed.operands.slice(1);
}

const grep: Describe = (args) => {
  const parsed = parseArguments(args, GREP_OPTIONS);
  if (hasAny(parsed, "-r", "-R", "--recursive")) return { reads: [{ path: ".", reach: "unbounded" }] };
  return { reads: reading([...searched(parsed), ...parsed.late]) };
};

const ripgrep: Describe = (args, { piped }) => {
  const parsed = parseArguments(args, RIPGREP_OPTIONS);
  const listsNames = hasAny(parsed, "--files");
  const paths = searched(parsed);
  const searchesFolder = paths.length === 0 && (listsNames || !piped);
  return { reads: reading(searchesFolder ? [{ text: "." }] : paths, listsNames ? "path" : "tree") };
};

const find: Describe = (args) => {
  const expressionStart = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const paths = expressionStart < 0 ? args : args.slice(0, expressionStart);
  const expression = args.slice(paths.length).values();
  for (const { text } of expression) {
    if (FIND_TESTS.has(text)) expression.next();
    else if (!FIND_WORDS.has(text)) throw unknownOption(text);
  }
  return { reads: reading(paths) };
};

const sed: Describe = (args) => {
  const { operands, late } = parseArguments(args, "-n -E");
  const [script, ...files] = operands;
  if (!script || script.globbed || !SED_PRINT.test(script.text)) {
    throw new Doubt("the `sed` script does more than print lines by number");
  }
  return { reads: reading([...files, ...late]) };
};

const uniq: Describe = (args) => {
  const { operands, late } = parseArguments(args, "-c -d -i -u -f= -s= --count");
  if (operands.length + late.length > 1) throw new Doubt("`uniq` writes to its second file");
  return { reads: reading(operands) };
};

const diff: Describe = (args) => {
  const { operands, late } = parseArguments(args, "-B -b -c -i -q -s -u -w -y -U= --brief --unified");
  // Given folders, it compares the files in them.
  return { reads: reading([...operands, ...late], "tree") };
};

/** `printf -v` and `%n` set variables, PATH among them. */
const printf: Describe = ([format]) => {
  if (!format || format.globbed || /^-|%/.test(format.text.replace(/%(%|-?\d*[sd])/g, " "))) {
    throw new Doubt(`the format ${quote(format?.text ?? "")} is not a plain one`);
  }
  return {};
};

/** Only tests of one file: `test -v` evaluates its argument. */
const test: Describe = ([option, ...paths]) => {
  if (!option || !/^-[defrswx]$/.test(option.text) || paths.length !== 1) throw unknownOption(option?.text ?? "");
  return { reads: reading(paths) };
};

/** Programs that change nothing when given only the options listed. */
export const READERS: Record<string, Describe> = {
  basename: noFiles,
  cat: filesWith("-A -E -T -b -e -n -s -t -v"),
  cmp: filesWith("-l -s"),
  comm: filesWith("-1 -2 -3"),
  cut: filesWith("-s -b= -c= -d= -f= --delimiter= --fields="),
  diff,
  dirname: noFiles,
  du: filesWith("-a -c -h -k -m -s -d= --max-depth="),
  echo: noFiles,
  egrep: grep,
  false: noFiles,
  fgrep: grep,
  file: filesWith("-b -i --brief --mime-type"),
  find,
  grep,
  head: filesWith(HEAD_OPTIONS),
  ls: filesWith("-1 -A -F -G -R -S -a -d -h -i -l -n -p -r -s -t --all --color"),
  nl: filesWith("-b= -w="),
  printf,
  pwd: noFiles,
  realpath: filesWith(""),
  rg: ripgrep,
  sed,
  seq: noFiles,
  sleep: noFiles,
  sort: filesWith("-V -b -d -f -g -h -n -r -s -u -k= -t= --numeric-sort --reverse --unique"),
  stat: filesWith("-c= --format="),
  tac: filesWith(""),
  tail: filesWith(HEAD_OPTIONS),
  test,
  tr: noFiles,
  true: noFiles,
  uname: noFiles,
  uniq,
  wc: filesWith("-L -c -l -m -w --bytes --chars --lines --words"),
  which: noFiles,
  whoami: noFiles,
};
