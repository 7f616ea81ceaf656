/** A program that checks code, with the options that only choose what it checks and how it reports. */
export interface Runner {
  /** Matches the start of a command. Two commands run the same check if their first groups are the same too. */
  start: RegExp;
  options: string;
  /** What the values of some of them must look like. */
  values?: Record<string, RegExp>;
  /** Commands that only ask the same tools a question. */
  asks?: RegExp;
  /** Commands with which the same tools format the code. */
  formats?: RegExp;
  hasOneDash?: boolean;
  isPython?: boolean;
}

export interface RunnerCall {
  runner: Runner;
  launcher: string;
  /** The script's name, or the program's if the runner has several. */
  subject: string;
  args: string[];
}

/** A reporter of another name is loaded as code, or names a file to write. */
const REPORTER = /^(basic|default|dot|json|list|min|spec|tap|term(-missing)?|verbose|)$/;
const PATH = /^[^~]/;

/** These values must lie in the project too. */
export const OPTION_VALUES: Record<string, RegExp> = {
  "-R": REPORTER,
  "-w": PATH,
  "--cov-report": REPORTER,
  "--coverprofile": /\.(out|cov)$/,
  "--manifest-path": PATH,
  "--project": PATH,
  "--reporter": REPORTER,
  "--test-reporter": REPORTER,
  "--workspace": PATH,
};

/** For the scripts of a package.json, whose last program gets these. */
const JAVASCRIPT_OPTIONS = `-b -f= -g= -i -t= -R= --bail --cache --changed --check --ci --color --colors --coverage
  --detectOpenHandles --dot --exit --fgrep= --findRelatedTests --forbid-only --forceExit --full-trace --grep= --invert
  --listTests --max-warnings= --maxWorkers= --no-cache --no-color --no-colors --no-coverage --noEmit --onlyChanged
  --passWithNoTests --pretty --project= --quiet --recursive --reporter= --run --runInBand --runTestsByPath --silent
  --skipLibCheck --test-name-pattern= --test-only --test-reporter= --testNamePattern= --testPathPattern=
  --testPathPatterns= --testTimeout= --timeout= --verbose --watch --watchAll`;
const PACKAGE_OPTIONS = "-r -s -w= -F= --filter= --if-present --loglevel= --workspace= --workspaces";
const PYTEST_OPTIONS = `-l -q -s -v -x -W= -k= -m= -n= -p= -r= --co --collect-only --color= --cov --cov-branch --cov-report=
  --deselect= --disable-warnings --doctest-modules --durations= --exitfirst --ff --ignore= --last-failed --lf --maxfail=
  --no-cov --no-header --no-summary --quiet --showlocals --tb= --timeout= --verbose`;
const GO_OPTIONS = `--bench= --benchmem --benchtime= --count= --cover --covermode= --coverpkg= --coverprofile= --cpu= --failfast --json --list=
  --p= --parallel= --race --run= --short --shuffle= --skip= --tags= --timeout= --v --vet=`;
const CARGO_OPTIONS = `-q -r -v -A= -D= -F= -W= -j= -p= --all --all-features --all-targets --benches --bin= --bins --check --color=
  --doc --exact --example= --examples --exclude= --features= --format= --frozen --lib --list --locked --manifest-path= --message-format=
  --no-capture --no-default-features --no-deps --no-fail-fast --no-run --nocapture --offline --package= --quiet
  --release --show-output --skip= --test= --test-threads= --tests --verbose --workspace`;

/** Its group is the script's name. */
export const PACKAGE_SCRIPT: Runner = {
  start:
    /^(?:npm|pnpm|yarn|bun(?= run))(?: -[rs]| --silent| (?:--filter|--workspace|workspace|-F|-w)[= ][\w@][\w@/-]*)* (?:(?:run|run-script)(?: -s| --silent)* (\w[\w:.-]*)|test|t)(?= |$)/,
  options: `${PACKAGE_OPTIONS} ${JAVASCRIPT_OPTIONS}`,
};

/** Its operands are more targets, or variables. */
export const MAKE: Runner = {
  start: /^make(?= |$)/,
  options: "-k -s -j? --jobs --keep-going --no-print-directory --silent",
};

const RUNNERS: Runner[] = [
  PACKAGE_SCRIPT,
  MAKE,
  {
    start: /^(ava|eslint|jest|mocha|node --test|oxlint|tsc|vitest|biome \w+|prettier)(?: run)?(?= |$)/,
    options: JAVASCRIPT_OPTIONS,
  },
  {
    start: /^pytest(?= |$)/,
    options: PYTEST_OPTIONS,
    values: { "-p": /^no:\w+$/, "-W": /^\w+(::\w+)?$/, "-n": /^\w+$/ },
    isPython: true,
  },
  {
    start: /^unittest(?= |$)/,
    options: "-b -f -q -v -k= -p= -s= -t= --failfast --verbose",
    values: { "-s": PATH, "-t": PATH },
    isPython: true,
  },
  {
    start: /^(black|flake8|mypy|pylint|pyright|ruff (?:check|format))(?= |$)/,
    options:
      "-q -v --check --diff --ignore= --no-cache --output-format= --pretty --quiet --select= --statistics --strict",
    isPython: true,
  },
  {
    start: /^go (?:test|vet|build)(?= |$)/,
    options: GO_OPTIONS,
    hasOneDash: true,
    formats: /^go fmt( \.(\/[\w-]+)*(\/(\.\.\.)?)?)*$/,
    asks: /^go (version|env( [A-Z]+)+|(list( -m| -json| -deps| -f \S+)*|doc( -all| -src| -short| -u)*)( [\w.][\w./-]*)*|mod (graph|verify))$/,
  },
  {
    start: /^cargo (?:test|nextest run|check|clippy|build)(?= |$)/,
    options: CARGO_OPTIONS,
    formats: /^cargo fmt( --all| -p \w[\w-]*)*$/,
    asks: /^((cargo|rustc) (--version|-V)|cargo (tree|metadata)( --(no-deps|offline|locked|workspace|duplicates)| (--depth|--format-version|-[eip])[= ]\w[\w-]*)*|cargo fmt( --all)?( --)? --check)$/,
  },
];

/** What may stand before a runner to find it: `npx`, `uv run`, `python -m`, a folder. */
const LAUNCHER =
  /^(?:(?:npx|bunx|pnpm(?: --filter [\w@][\w@/-]*)* exec|yarn exec|(?:uv|poetry|pipenv|pdm|hatch) run) )?(?:(?:[\w./-]*\/)?python[\d.]* -m |[\w./-]*\/)?/;

export function runnerCallOf(words: readonly string[]): RunnerCall | undefined {
  const line = words.map((word) => (/^[\w.:/=@-]+$/.test(word) ? word : "?")).join(" ");
  const launcher = LAUNCHER.exec(line)?.[0] ?? "";
  for (const runner of RUNNERS) {
    const [start, subject = runner === PACKAGE_SCRIPT ? "test" : ""] =
      runner.start.exec(line.slice(launcher.length)) ?? [];
    if (start) return { runner, launcher, subject, args: words.slice((launcher + start).split(" ").length) };
  }
  return undefined;
}
