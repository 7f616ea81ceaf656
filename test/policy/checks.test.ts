import { expect, it } from "vitest";
import { judge } from "../../src/policy/judge.js";
import { tempFolder } from "../support/folders.js";
import { outcomeOf, type PolicyOptions, policyIn } from "../support/tool-context.js";

const FILES = {
  "package.json": JSON.stringify({ scripts: { test: "npm run lint && jest", lint: "eslint .", deploy: "./ship" } }),
  "node_modules/.bin/jest": "",
  "packages/a/package.json": JSON.stringify({ scripts: { test: "jest" } }),
  "test/a.js": "",
  ".env": "",
};

const verdictOn = (check: string, command: string, options: PolicyOptions = {}, cwd = tempFolder(FILES)) =>
  judge("Bash", { kind: "shell", command }, policyIn(cwd, { checks: [check], ...options }));
const pairs = (text: string) =>
  text
    .trim()
    .split(/\n\s*/)
    .map((row) => row.split(" => "));

it.each(
  pairs(`
  npm test => npm t
  npm test => npm run lint
  npm test => npx jest test/a.js -t 'a|b'
  npm test => cd packages/a && npm test
  pnpm test => pnpm --filter @scope/a test
  pnpm --filter a exec vitest run x.ts => pnpm --filter a exec vitest run y.ts -t name
  npm test -- {item} => npm test -- test/a.js
  DB=test npm test => DB=test npm test | tail
  pytest -c ci.ini -m "not live" => pytest -m "not live" -c ci.ini -x test
  cd packages/a && ./check.sh => cd packages/a && ./check.sh 2>&1 | tail
  node check.js => node check.js test/a.js --verbose
  node check.js $MODE => node check.js $MODE | tail
  make -C test check V=1 => make -j 4 -C test V=1 check
  rm -rf build && make => rm -rf build && make | tail`),
)("with the check %j, %j runs unasked", async (check, line) => {
  expect(await verdictOn(check, line)).toEqual({ allowed: true });
});

it.each(
  pairs(`
  npm test => npm run deploy
  npm test => npm test --script-shell sh
  npm test => npm test --node-options=--require=./x.js
  npm test => npm test --prefix ..
  npm test => npm test -- --reporter=./x.js
  npm test => npm test -- --require x.js
  npm test => npm test -- ../outside.js
  npm test => npm test -- .env
  npm test => npm test -- '; ./ship'
  npm test => npm test -- $(cat test/a.js)
  npm test => ls test | xargs npm test
  pnpm test => pnpm --filter ../.. test
  npm test => npx eslint .
  npm test => npx -p other jest
  npm test => ./npm test
  npm test => test/jest
  npm test => python -m jest
  npm test => cd .. && npm test
  npm test => npm test > out.txt
  npm test => npm_config_script_shell=x npm test
  DB=test npm test => npm test
  pytest -m "not live" => pytest
  pytest => pytest -p plugin
  pytest => pytest -W error::evil.Warning
  pytest => pytest -o addopts=-pplugin
  pytest => pytest @args.txt
  pytest => pytest --basetemp=test
  pytest => PYTHONPATH=/tmp pytest
  black --check . => black .
  go test ./... => go test -exec=sh ./...
  go test ./... => go test --exec sh ./...
  go test ./... => go vet -vettool=./x ./...
  go test ./... => go build -o ../x
  go test ./... => go test -coverprofile=test/a.js
  go test ./... => go env -w GOFLAGS=-x
  go test ./... => go fmt ./...
  go test ./... => GOFLAGS=-exec=sh go test
  cargo test => cargo test --config x=y
  cargo test => cargo test -Zunstable-options
  cargo test => cargo +evil test
  cargo test => cargo test --manifest-path ../Cargo.toml
  make test => make
  make test => make test --eval='x:;id'
  make test => make test CC=./x
  make test => cd test && make test
  make -C test check => make check
  make -C test check => make -C test check test
  ./gradlew test => ./gradlew test publish
  node check.js => node check.js -e 1
  node check.js => node test/a.js
  cd packages/a && ./check.sh => ./check.sh
  rm -rf build && make => rm -rf build test/a.js`),
)("with the check %j, %j asks", async (check, line) => {
  expect(outcomeOf(await verdictOn(check, line))).toBe("asks");
});

it("asks about a script of the same name that the agent wrote in another folder", async () => {
  const root = tempFolder({ ...FILES, "packages/a/package.json": JSON.stringify({ scripts: { test: "./ship" } }) });
  const options = { copy: { root, mainRoot: tempFolder(FILES) } };
  expect(outcomeOf(await verdictOn("npm test", "cd packages/a && npm test", options, root))).toBe("asks");
});

it("leaves deny rules and plan mode in force", async () => {
  expect(outcomeOf(await verdictOn("npm test", "npm test | tail", { deny: ["Bash(npm *)"] }))).toBe("denied");
  expect(outcomeOf(await verdictOn("npm test", "npm test", { mode: "plan" }))).toBe("denied");
});

it("says what keeps a line from being the check, and what may be run", async () => {
  expect(await verdictOn("go test ./...", "go test -exec sh")).toMatchObject({
    reason: expect.stringContaining("exec"),
    instead: expect.stringContaining("`go test ./...`"),
  });
});
