/** A program that checks code, with the options that only choose what it checks and how it reports. */
export interface Runner {
  /** Matches the start of a command. Two commands run the same check if their first groups are the same too. */
  start: RegExp;
  options: string;
  /** Commands that do a part of the same work, or only ask the same tools a question. */
  related?: RegExp;
}

/** For the scripts of a package.json, whose last program gets these. */
const JAVASCRIPT_OPTIONS = `-b -f= -g= -i -t= -R= --bail --cache --changed --check --ci --color --colors --coverage
  --detectOpenHandles --dot --exit --fgrep= --findRelatedTests --forbid-only --forceExit --full-trace --grep= --invert
  --listTests --max-warnings= --maxWorkers= --no-cache --no-color --no-colors --no-coverage --noEmit --onlyChanged
  --passWithNoTests --pretty --project= --quiet --recursive --reporter= --run --runInBand --runTestsByPath --silent
  --skipLibCheck --test-name-pattern= --test-only --test-reporter= --testNamePattern= --testPathPattern=
  --testPathPatterns= --testTimeout= --timeout= --verbose --watch --watchAll`;
const PACKAGE_OPTIONS = "-r -s -w= -F= --filter= --if-present --loglevel= --workspace= --workspaces";
const PYTEST_OPTIONS = `-l -q -s -v -x -k= -m= -n= -r= --co --collect-only --color= --cov --cov-branch --cov-report=
  --deselect= --disable-warnings --doctest-modules --durations= --exitfirst --ff --ignore= --last-failed --lf --maxfail=
  --no-cov --no-header --no-summary --quiet --showlocals --tb= --timeout= --verbose`;
const GO_OPTIONS = `--bench= --benchmem --benchtime= --count= --cover --covermode= --coverpkg= --cpu= --failfast --json --list=
  --p= --parallel= --race --run= --short --shuffle= --skip= --tags= --timeout= --v --vet=`;
const CARGO_OPTIONS = `-q -r -v -A= -D= -F= -W= -j= -p= --all --all-features --all-targets --benches --bin= --bins --check --color=
  --doc --exact --example= --examples --exclude= --features= --format= --frozen --lib --list --locked --message-format=
  --no-capture --no-default-features --no-deps --no-fail-fast --no-run --nocapture --offline --package= --quiet
  --release --show-output --skip= --test= --test-threads= --tests --verbose --workspace`;

/** Its group is the script's name. */
export const PACKAGE_SCRIPT: Runner = {
  start:
    /^(?:npm|pnpm|yarn|bun(?= run))(?: -[rs]| --silent)* (?:(?:run|run-script)(?: -s| --silent)* (\w[\w:.-]*)|test|t)(?= |$)/,
  options: `${PACKAGE_OPTIONS} ${JAVASCRIPT_OPTIONS}`,
};

/** Its operands are more targets, or variables. */
export const MAKE: Runner = {
  start: /^make(?= |$)/,
  options: "-k -s -j? --jobs --keep-going --no-print-directory --silent",
};

export const RUNNERS: Runner[] = [
  PACKAGE_SCRIPT,
  MAKE,
  {
    start: /^(ava|eslint|jest|mocha|node --test|oxlint|tsc|vitest|biome \w+|prettier)(?: run)?(?= |$)/,
    options: JAVASCRIPT_OPTIONS,
  },
  { start: /^pytest(?= |$)/, options: PYTEST_OPTIONS },
  { start: /^unittest(?= |$)/, options: "-b -f -q -v -k= -p= -s= -t= --failfast --verbose" },
  {
    start: /^(black|flake8|mypy|pylint|pyright|ruff (?:check|format))(?= |$)/,
    options:
      "-q -v --check --diff --ignore= --no-cache --output-format= --pretty --quiet --select= --statistics --strict",
  },
  {
    start: /^go (?:test|vet|build)(?= |$)/,
    options: GO_OPTIONS,
    related:
      /^go (version|env( [A-Z]+)+|(list( -m| -json| -deps)*|doc( -all| -src| -short| -u)*)( [\w.][\w./-]*)*|mod (graph|verify))$/,
  },
  {
    start: /^cargo (?:test|nextest run|check|clippy|build)(?= |$)/,
    options: CARGO_OPTIONS,
    related:
      /^((cargo|rustc) (--version|-V)|cargo (tree|metadata)( --(no-deps|offline|locked|workspace|duplicates)| (--depth|--format-version|-[eip])[= ]\w[\w-]*)*|cargo fmt( --all)?( --)? --check)$/,
  },
];

/** What may stand before a runner to find it: `npx`, `uv run`, `python -m`, a folder. */
export const LAUNCHER =
  /^(?:(?:npx|bunx|pnpm exec|yarn exec|(?:uv|poetry|pipenv|pdm|hatch) run) )?(?:(?:[\w./-]*\/)?python[\d.]* -m |[\w./-]*\/)?/;
