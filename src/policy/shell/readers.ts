import { hasAny, type ParsedArguments, parseArguments, unknownOption } from "./options.js";
import { type Argument, type Describe, Doubt, quote, reading, simpleWildcards, type Usage } from "./usage.js";

const SEARCH_OPTIONS = `-e= --regexp= -A= -B= -C= -m= --after-context= --before-context= --context= --max-count=
  -F -H -P -a -c -i -l -n -o -q -s -v -w -x --color --count --files-with-matches --files-without-match --fixed-strings
  --ignore-case --invert-match --line-number --no-filename --only-matching --quiet --with-filename --word-regexp`;
const GREP_OPTIONS = `${SEARCH_OPTIONS} -# -E -G -I -L -b -h -r --extended-regexp --recursive
  --include= --exclude= --exclude-dir=`;
const RIPGREP_OPTIONS = `${SEARCH_OPTIONS} -I -N -S -U -M= -T= -g= -t= --glob= --iglob= --type= --type-not= --sort=
  --max-depth= --max-columns= --column --count-matches --files --heading --hidden --json --multiline --no-heading
  --smart-case --vimgrep`;
const JQ_OPTIONS = `-C -M -R -S -a -c -e -j -n -r -s --compact-output --exit-status --null-input --raw-input
  --raw-output --slurp --sort-keys --tab`;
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

function filesIn(args: readonly Argument[], options: string): Usage {
  const { operands, late } = parseArguments(args, options);
  return { reads: reading([...operands, ...late]) };
}

function filesWith(options: string): Describe {
  return (args) => filesIn(args, options);
}

/** The operands after the pattern, if that was given as one. */
export function searched(parsed: ParsedArguments): Argument[] {
  if (hasAny(parsed, "-e", "--regexp", "--files")) return parsed.operands;
  if (parsed.operands[0]?.globbed) throw new Doubt("its pattern is an unquoted glob");
  return parsed.operands.slice(1);
}

const grep: Describe = (args) => {
  const parsed = parseArguments(args, GREP_OPTIONS);
  const paths = searched(parsed);
  if (!hasAny(parsed, "-r", "--recursive")) return { reads: reading([...paths, ...parsed.late]) };
  // Beside --exclude, a file that matches no pattern may be searched too.
  const only = hasAny(parsed, "--exclude") ? undefined : simpleWildcards(parsed.values.get("--include"));
  const skipped = parsed.values.get("--exclude-dir");
  const trees = reading(paths.length > 0 ? paths : [{ text: "." }], "tree").map((read) => ({ ...read, only, skipped }));
  return { reads: [...trees, ...reading(parsed.late)] };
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
  const used: string[] = [];
  const names: string[] = [];
  for (const { text } of expression) {
    if (!FIND_TESTS.has(text) && !FIND_WORDS.has(text)) throw unknownOption(text);
    const value: Argument | undefined = FIND_TESTS.has(text) ? expression.next().value : undefined;
    if (text === "-name" && value && !value.globbed) names.push(value.text);
    used.push(text);
  }
  if (used.includes("-printf") || paths.some(({ text }) => /[\s'"\\]/.test(text))) return { reads: reading(paths) };
  // A name narrows the list only if every file that is printed has passed that test.
  const narrows = !used.some((word, index) => {
    const negatesName = /^(!|-not)$/.test(word) && used[index + 1] !== "-path";
    return negatesName || /^-or?$/.test(word) || (word.startsWith("-print") && index < used.length - 1);
  });
  const only = narrows ? simpleWildcards(names.slice(0, 1)) : undefined;
  const lists = reading(paths.length > 0 ? paths : [{ text: "." }], "listed").map((read) => ({ ...read, only }));
  return { reads: reading(paths), lists };
};

const jq: Describe = (args) => {
  const { operands } = parseArguments(args, JQ_OPTIONS);
  const [filter, ...files] = operands;
  if (filter?.globbed || /(?<![.\w])(env|ENV|import|include|modulemeta)\b/.test(filter?.text ?? "")) {
    throw new Doubt("the `jq` filter may read the environment or other files");
  }
  return { reads: reading(files) };
};

const tree: Describe = (args) => {
  // It takes an option's value from the next word, and the letters that follow for more options.
  const bundled = args.find(({ text }) => /^-[^-]*[ILP]\D/.test(text));
  if (bundled) throw unknownOption(bundled.text);
  return filesIn(args, "-C -F -a -d -f -h -i -n -s -I= -L= -P= --dirsfirst --gitignore --noreport --prune");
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
  jq,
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
  tree,
  true: noFiles,
  uname: noFiles,
  uniq,
  wc: filesWith("-L -c -l -m -w --bytes --chars --lines --words"),
  which: noFiles,
  whoami: noFiles,
};
