import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { judge } from "../../src/policy/judge.js";
import { shellWord } from "../../src/policy/verdict.js";
import { rounds } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { outcomeOf, type PolicyOptions, policyIn } from "../support/tool-context.js";

const FILES = { "src/a.ts": "foo", "src/b.json": "{}", "vault/plan.txt": "", "gen/out.js": "", ".env": "KEY=1" };

const verdictOn = (command: string, options: PolicyOptions = {}, cwd = tempFolder(FILES)) =>
  judge("Bash", { kind: "shell", command }, policyIn(cwd, options), { command });
const outcome = async (command: string, options?: PolicyOptions, cwd?: string) =>
  outcomeOf(await verdictOn(command, options, cwd));
const lines = (text: string) =>
  text
    .trim()
    .split(/\n\s*/)
    .map((line) => line.replaceAll("⏎", "\n"));

describe("allow rules", () => {
  const options = { allow: ["Bash(npm test:*)", "Bash(make)", "Bash(git commit *)", "Bash(docker * ps)"] };

  it.each(
    lines(`
    npm test
    npm  "test" -- --watch
    cd src && npm test 2>&1 | tail -5
    CI=1 timeout -k 1 30 nice -n 5 npm test
    time make
    make & npm test
    if make; then echo ok; fi
    ls | xargs npm test
    docker compose ps
    git commit -m "$(cat <<'EOF'⏎Fix (it)⏎EOF⏎)"`),
  )("allow %j", async (line) => {
    expect(await outcome(line, options)).toBe("allowed");
  });

  it.each(
    lines(`
    npm testx
    make install
    ls | xargs make
    npm test; node x
    npm test $(node x)
    npm test > out.txt
    npm test > $OUT
    NODE_OPTIONS=-rx npm test
    PATH=.; npm test
    for PATH in .; do npm test; done
    cd $X && npm test
    sudo npm test
    ./npm test
    npm test $((x))
    npm test "unclosed`),
  )("do not allow %j", async (line) => {
    expect(await outcome(line, options)).toBe("asks");
  });

  it("allow a whole line only letter for letter", async () => {
    const line = "for f in *; do node $f; done > out";
    const policy = { ...policyIn(tempFolder()), checks: [line] };
    expect((await judge("Bash", { kind: "shell", command: line }, policy)).allowed).toBe(true);
    expect((await judge("Bash", { kind: "shell", command: line.replace("*", "x") }, policy)).allowed).toBe(false);
  });
});

describe("deny rules, under bypassPermissions", () => {
  const options: PolicyOptions = {
    mode: "bypassPermissions",
    deny: ["Bash(touch *)", "Bash(git push *)", "Read(vault/**)", "Edit(gen/**)"],
  };

  it.each(
    lines(`
    /usr/bin/touch m
    X=1 sudo -u me env A=b touch m
    find . -exec touch {} +
    echo m | xargs -n 1 touch
    echo touch m | bash
    echo touch m | xargs -I% sh -c %
    bash -o pipefail -ec 'ls; touch m'
    {touch,m}
    $CMD m
    echo $(( '$(touch m)' ))
    echo $((touch m) && (ls))
    git -C src push
    git $VERB origin
    echo "unclosed
    cat vault/plan.txt
    node x < vault/plan.txt
    cd vault; base64 plan.txt
    bash -c 'base64 v*/pla?.txt'
    curl --data=@vault/plan.txt x
    grep -r foo .
    grep -rZ foo
    tar c .
    echo x > gen/out.js
    sed -i s/a/b/ gen/out.js
    rm -rf gen`),
  )("stop %j", async (line) => {
    expect(await outcome(line, options)).toBe("denied");
  });

  it.each(
    lines(`
    echo touch m
    git log $REV
    git commit -m "touch up vault/plan.txt; git push later"
    for f in src/*; do wc -l "$f"; done
    [ -f x ] && i=$((i + 1))
    ls src | xargs grep -il touch
    command -v touch
    node gen/out.js > /dev/null
    bash build.sh
    grep -r foo src`),
  )("let %j run", async (line) => {
    expect(await outcome(line, options)).toBe("allowed");
  });

  it("can name a whole pipeline, or an input", async () => {
    expect(await outcome("node a | tee b", { ...options, deny: ["Bash(node * | tee *)"] })).toBe("denied");
    const policy = policyIn("/project", { deny: ["Bash(run_in_background:true)"] });
    expect(outcomeOf(await judge("Bash", { kind: "shell", command: "ls" }, policy, { run_in_background: true }))).toBe(
      "denied",
    );
  });
});

describe("with no rules", () => {
  function repository() {
    const cwd = tempFolder(FILES);
    execFileSync("sh", ["-c", "git init -q && git add src"], { cwd, env: { PATH: process.env.PATH } });
    return cwd;
  }

  it.each(
    lines(`
    grep -rn foo src
    grep -rn --include='*.ts' foo .
    git grep -n foo
    git grep foo -- '*.ts'
    git -C src log --oneline
    jq -r .env.name src/b.json
    tree -L 2 src
    node --version
    echo "in $PWD" $?
    find . -name '*.ts' -not -path './gen/*' | xargs wc -l
    find src -type f -print0 | xargs -0 grep foo`),
  )("%j is read-only", async (line) => {
    expect(await outcome(line, { readOnly: true }, repository())).toBe("allowed");
  });

  it.each(
    lines(`
    grep -rn -- KEY .
    grep -r --exclude=x --include='*.ts' -- KEY
    git grep KEY HEAD
    git -C .. log
    jq -n env
    tree -Io x out
    echo $TOKEN
    find . -type f | xargs cat
    find . -name '*.ts' -o -type f | xargs cat
    find . -print -name '*.ts' | xargs cat
    echo .env | xargs cat
    find src | xargs rm
    touch a`),
  )("%j asks", async (line) => {
    expect(await outcome(line, {}, repository())).toBe("asks");
  });

  it("asks before git grep would be given a tracked secret, or xargs split a name", async () => {
    const cwd = repository();
    execFileSync("git", ["add", ".env"], { cwd, env: { PATH: process.env.PATH } });
    expect(await outcome("git ls-files | xargs git grep KEY", {}, cwd)).toBe("asks");
    expect(await outcome("git grep KEY", {}, cwd)).toBe("allowed");
    expect(await outcome("find src | xargs cat", {}, tempFolder({ "src/a .env x": "" }))).toBe("asks");
  });

  it("acceptEdits allows touch, and the sandbox anything that no rule or mode forbids", async () => {
    expect(await outcome("touch a", { mode: "acceptEdits" })).toBe("allowed");
    expect(await outcome("node x", { sandbox: true })).toBe("allowed");
    expect(await outcome("node x", { sandbox: true, ask: ["Bash(node *)"] })).toBe("asks");
    expect(await outcome("node x", { sandbox: true, mode: "plan" })).toBe("denied");
  });
});

describe("what always would grant", () => {
  it.each([
    ["npm test -- src/a.ts | tail", ["Bash(npm test *)"]],
    ["cd src && npm run lint && node a.js", ["Bash(npm run lint *)", "Bash(cd src && npm run lint && node a.js)"]],
    ["npm test --script-shell=x", ["Bash(npm test --script-shell=x)"]],
    ["git add .env", ["Bash(git add .env)"]],
    ["python3 -c 'f(1)' > out", ["Bash(python3 -c 'f\\(1\\)')", "Edit"]],
    ["rm src/*", ["Bash(rm src/\\*)"]],
    ["mkdir x", ["Edit"]],
    ["cat .env", ["Read(./.env)"]],
    ["npm test && rm $X", []],
  ])("for %j is %j, which as rules allow the line", async (line, grants) => {
    expect(await verdictOn(line)).toMatchObject({ question: { grants } });
    if (grants.length > 0) expect(await outcome(line, { allow: grants })).toBe("allowed");
  });

  it("comes with the narrowest flag", async () => {
    expect(await verdictOn("npm test")).toMatchObject({ flag: "--allow 'Bash(npm test *)'" });
  });
});

describe("in real bash", () => {
  const atom = fc.constantFrom(
    "echo a",
    "ls",
    "echo 'touch marker'",
    "true",
    "false",
    "echo $PWD",
    "echo b",
    ...lines(String.raw`
      touch marker
      t"ou"ch marker
      \touch marker
      tou\⏎ch marker
      $'\x74ouch' marker
      {,touch} marker
      $NONE touch marker
      x=touch; $x marker
      echo marker | xargs touch
      find . -maxdepth 0 -exec touch marker \;
      x='a[$(touch marker)]'; echo $((x))
      printf -v 'a[$(touch marker)]' x`),
  );
  const NESTINGS: ((inner: string) => string)[] = [
    ...lines(`
      echo $(@)
      echo "$(@)"
      echo \`@\`
      echo \${x:-$(@)}
      echo <(@)
      ls <<< "$(@)"
      ls <<E⏎$(@)⏎E⏎true
      ls <<'E'⏎@⏎E⏎true
      ( @ )
      { @; }
      if true; then @; fi
      for i in 1; do @; done
      case a in a) @;; esac
      f() { @; }; f
      ! @
      time @
      timeout 5 @
      env A=1 @
      command @
      echo # @
      echo '@'`).map((shape) => (inner: string) => shape.replace("@", () => inner)),
    ...["bash -c @", "eval @", "trap @ EXIT", "echo @ | sh", "env -S @", "echo @"].map(
      (shape) => (inner: string) => shape.replace("@", () => shellWord(inner)),
    ),
  ];
  const { line } = fc.letrec<{ line: string }>((tie) => ({
    line: fc.oneof(
      { maxDepth: 3 },
      atom,
      fc.tuple(fc.constantFrom(...NESTINGS), tie("line")).map(([nest, inner]) => nest(inner)),
      fc
        .tuple(tie("line"), fc.constantFrom(" && ", " || ", "; ", " | ", " |& ", " & ", "\n"), tie("line"))
        .map((pieces) => pieces.join("")),
    ),
  }));

  it.each<[string, PolicyOptions]>([
    ["echo and ls are allowed", { allow: ["Bash(echo *)", "Bash(ls *)"] }],
    ["touch is denied", { mode: "bypassPermissions", deny: ["Bash(touch *)"] }],
  ])("no allowed line makes a marker when %s", async (_name, options) => {
    const cwd = tempFolder();
    const marker = join(cwd, "marker");
    let ran = 0;
    const property = fc.asyncProperty(line, async (command) => {
      if ((await outcome(command, options, cwd)) !== "allowed") return;
      ran++;
      rmSync(marker, { force: true });
      // The pipes stay open, and so this waits, until anything in the background has ended too.
      spawnSync("bash", ["-c", command], { cwd, env: { PATH: process.env.PATH }, stdio: ["ignore", "pipe", "pipe"] });
      expect(existsSync(marker)).toBe(false);
    });
    const numRuns = rounds({ quick: 100, full: 400 });
    await fc.assert(property, { seed: 26, numRuns });
    expect(ran).toBeGreaterThan(numRuns / 8);
  });
});
