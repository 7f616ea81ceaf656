import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Policy } from "../../src/policy/access.js";
import { judge } from "../../src/policy/judge.js";
import { shellEffects } from "../../src/policy/shell/effects.js";
import { project } from "./support.js";

const verdictOn = (command: string, policy: Policy) => judge("Bash", { kind: "shell", command }, policy);
const isAllowed = async (command: string, policy: Policy) => (await verdictOn(command, policy)).allowed;

describe("by default", () => {
  it.each([
    "echo a && ls",
    "ls -la src; pwd\nsleep 0.1 # why not",
    "cat a.txt 'b.txt' | sort -rn -k2 | uniq -c | head -5",
    "tail -n +2 < a.txt 2>/dev/null || true",
    "wc -l *.txt src/*.ts 2>&1",
    'grep -n -A 2 "^/api/.*$" a.txt',
    "grep -E 'a|b$(c)' a.txt | cut -d / -f1",
    "rg -n export src",
    "rg --files -g '*.ts'",
    "ls | rg txt",
    "find . -type f \\( -name '*.ts' -o -name \"*.js\" \\) -not -path './node_modules/*'",
    "sed -n 1,5p a.txt",
    "cd src && cat main.ts ../a.txt",
    "(cd src; ls) | wc -l",
    "cat <<'END'\n$(touch marker)\nEND",
    "printf '%s\\n' a",
    "cat .env.example ../saved/output.txt",
    "git status --short && git --no-pager log --oneline -n 5 --format='%h %s'",
    "git diff --stat HEAD~1..HEAD -- src",
    "git show HEAD:src/main.ts",
    "git branch -a",
  ])("allows %j", async (command) => {
    expect(await verdictOn(command, project().policy)).toEqual({ allowed: true });
  });

  it.each([
    "npm test",
    "./ls",
    "constructor",
    "echo a > b.txt",
    "ls >& out",
    "cat <> a.txt",
    "sort -o b.txt a.txt",
    "sort --out=b.txt a.txt",
    "uniq a.txt b.txt",
    "sed -i s/a/b/ a.txt",
    "sed -n '1w out' a.txt",
    "find . -delete",
    "find . -exec touch marker ';'",
    "rg --pre ./script x a.txt",
    "git diff --output=out",
    "git -c core.pager=script log",
    "git branch new",
    "git commit -m x",
    "cd bare && git status",
    "PATH=. ls",
    "printf -v PATH .",
    "printf %n PATH",
    "test -v 'a[$(touch marker)]'",
    "ls {PATH}>/dev/null",
    "ls() { touch marker; }; ls",
    'echo "$\\\n(touch marker)"',
    "sleep 9 &",
    "echo 'unclosed",
    "ls &&",
    "ls )",
    "ls\rtouch marker",
  ])("refuses %j, which could write or run something", async (command) => {
    expect(await isAllowed(command, project().policy)).toBe(false);
  });

  it.each([
    "cat .env",
    "cat .e''n\\v",
    "cat < .env",
    "cat .en*",
    "cat .en?",
    "cat .{env,x}",
    "cat $'\\x2eenv'",
    "cat certs/*",
    "cat links/innocent",
    "cat links/out/notes.txt",
    "cat links/o*/notes.txt",
    "cat ~/notes.txt",
    "echo $TOKEN",
    "echo ../*",
    "ls ..",
    "cd .. && ls",
    "cd && ls",
    "cd links && cat innocent",
    "cd missing; cat ../project-outside/notes.txt",
    "cd missing || cat ../project-outside/notes.txt",
    "(cd src) && cat ../project-outside/notes.txt",
    "cd src | cat ../project-outside/notes.txt",
    "grep -e x .env",
    "grep -f .env a.txt",
    "head a.txt -n .env",
    "rg -- TOKEN",
    "rg -- dummy certs",
    "ls | rg -- dummy 0>/dev/null",
    "diff certs src",
    "find -L links",
    "git show HEAD:.env",
    "git diff --no-index a.txt b.txt",
    "git diff a.txt links/out/notes.txt",
  ])("refuses %j, which could show a secret or a file outside", async (command) => {
    expect(await isAllowed(command, project().policy)).toBe(false);
  });

  it("refuses a glob that would become an option", async () => {
    const { policy, cwd } = project();
    writeFileSync(join(cwd, "src/-delete"), "");
    expect(await isAllowed("cd src && find . -name *", policy)).toBe(false);
  });

  it("points a recursive search that cannot leave secrets out to the Grep tool", async () => {
    const reason = expect.stringContaining("Grep");
    expect(await verdictOn("grep -rn -- x .", project().policy)).toMatchObject({
      allowed: false,
      reason,
      flag: "--allow 'Bash(grep -rn -- x .)'",
    });
  });

  it("names the narrowest flag", async () => {
    const { policy, outside } = project();
    expect(await verdictOn("mkdir out", policy)).toMatchObject({ flag: "--permission-mode acceptEdits" });
    expect(await verdictOn("ls links/out", policy)).toMatchObject({ flag: `--add-dir ${outside}` });
    expect(await verdictOn("mkdir out && make", policy)).toMatchObject({
      flag: "--permission-mode acceptEdits --allow 'Bash(make)'",
    });
  });
});

describe("under acceptEdits", () => {
  it.each([
    "sed -i 's/a/b/e' a.txt",
    "sed -i 's/a/b/ w ../out' a.txt",
    "sed 's/[/]/x/e' a.txt",
    "sed 's/[/]/w out/]/x/' a.txt",
    "sed -n -e 'a\\' -e p -e '1e id' a.txt",
    "sed '1{r .env\n}' a.txt",
    "sed ':a;e id' a.txt",
    "sed -f b.txt a.txt",
    "sed -i'../*' s/a/b/ a.txt",
    "sed -i s/a/b/ .env",
    "sed -i s/a/b/ links/innocent",
    "awk '{print > \"../out\"}' a.txt",
    "awk '{print $1 | \"sh\"}' a.txt",
    'awk \'/"/ {print "x" > "out"} /"/\' a.txt',
    'awk \'{printf("a") >> "out"}\' a.txt',
    "awk '{x = a++ / 1; print 1 > \"out\"; y = 1 / 2}' a.txt",
    "awk 'BEGIN {while ((getline l < \".env\") > 0) print l}'",
    "awk 'BEGIN {print ENVIRON[\"TOKEN\"]}'",
    "awk 'BEGIN {ARGV[1] = \".env\"; ARGC = 2} 1'",
    "awk 1 .env",
    "perl -pi -e 's/a/`id`/e' a.txt",
    "perl -pi -e 's/a/@{[`id`]}/' a.txt",
    "perl -pi -e 's/a/${\\`id`}/' a.txt",
    "perl -pi -e 's/a/$ENV{TOKEN}/' a.txt",
    "perl -pi -e 's/(?{`id`})//' a.txt",
    "perl -pi -e 's/a/b/; unlink 1' a.txt",
    "perl -pe 's/a/b/' 'id|'",
    "for f in a.txt .env; do cat $f; done",
    'for f in .e*; do cat "$f"; done',
    "f=.env; cat $f",
    "f='a.txt .env'; cat $f",
    "f=a.txt; false || f=.env; cat $f",
    "f=a.txt; for i in 1 2; do cat $f; f=.env; done",
    "f=.env.example; cat ${f%.example}",
    "for d in src links; do cd $d; done; cat innocent",
    "IFS=x; f=a.txtx.env; cat $f",
    "cat $(echo .env)",
    "cat $(cat a.txt)",
    "cat $(ls -a)",
    "cat $(find . -type f)",
    "grep -r TOKEN $(find src -name none)",
    "find src -name none | xargs grep -r TOKEN",
    'find . -type f | while read f; do cat "$f"; done',
    'find src | while read f; do head -c 1; cat "$f"; done',
    "find src | sed s/src/.env/ | xargs cat",
    "find src | grep -o 's.*' | xargs cat",
    "find . -name '*.pem' -exec cat {} +",
    "find . -size +9k -prune -o -type f -exec cat {} +",
    "find . -name '*.pem' -delete",
    "find src -exec sh -c 'cat \"$1\" .env' _ {} ';'",
    "find src -exec sh -c 'cat {}' ';'",
    "sh -c 'ls &>/dev/null touch ../out'",
    "touch 'src/x .env'; cat $(find src -type f)",
    "touch 'e id'; for f in e*; do sed \"$f\" a.txt; done",
    "[ $(cat a.txt) ]",
    "x=$(cat a.txt); [ $x = y ]",
    "x=$(cat a.txt); [[ $x -eq 1 ]]",
    'printf "$(cat a.txt)" x',
    "grep -R private links",
    "rmdir src; cd src; cat ../project-outside/notes.txt",
    "date +%s -s now",
    "git checkout other",
    "git stash",
    "git reset --hard",
    "git config user.name me",
    "git remote add a b",
  ])("refuses %j, which hides more than it seems to do", async (command) => {
    expect(await isAllowed(command, project({ mode: "acceptEdits" }).policy)).toBe(false);
  });

  it.each([
    "mkdir -p out/deep && cp a.txt out/deep/",
    "mv *.txt src",
    "cp -r src copy",
    "rm -rf src && mkdir src && git status",
    "cat > new.txt <<END\nhello\nEND",
  ])("allows %j", async (command) => {
    expect(await verdictOn(command, project({ mode: "acceptEdits" }).policy)).toEqual({ allowed: true });
  });

  it.each([
    "rm -rf .",
    "rm -rf .git",
    "rm -rf .*",
    "rm ../project-outside/back",
    "echo x > links/dangling",
    "echo x > .git/config",
    "mv a.txt links/out/",
    "mv src .claude",
    "cp .env plain.txt",
    "cp -r certs copy",
    "cp -t .git a.txt",
    "cp -r src/. .",
    "mv links moved && cat moved/out/notes.txt",
    "echo > ./-delete; find *",
    "cp bare/HEAD src/ && cd src && git status",
  ])("refuses %j", async (command) => {
    expect(await isAllowed(command, project({ mode: "acceptEdits" }).policy)).toBe(false);
  });
});

it("is no way round a denial of Read or Edit", async () => {
  expect(await isAllowed("cat a.txt", project({ deny: ["Read"] }).policy)).toBe(false);
  expect(await isAllowed("rm a.txt", project({ mode: "acceptEdits", deny: ["Edit"] }).policy)).toBe(false);
});

it("lists every command that a line runs, however nested", async () => {
  const { parts } = await shellEffects('for f in a; do echo "$(touch `pwd`)"; done', project().cwd);
  expect(parts.map(({ invocation }) => invocation.name)).toEqual(["echo", "touch", "pwd"]);
});

it("never allows a writing command, however it is joined to harmless ones", async () => {
  const harmless = fc.constantFrom("ls", "echo a", "cat a.txt", "git status", "cd src");
  const writing = fc.constantFrom("touch marker", "echo a > marker", "rm a.txt", "sort -o marker a.txt", "tee marker");
  const operator = fc.constantFrom(" && ", " || ", "; ", " | ", " |& ", " & ", "\n", " # note\n");
  const nesting = fc.constantFrom(
    "( @ )",
    "{ @; }",
    "! @",
    "time @",
    "echo $( @ )",
    'echo "$( @ )"',
    "echo `@`",
    "cat <( @ )",
    "ls > >( @ )",
    "echo ${x:-$( @ )}",
    "x=$( @ )",
    "echo $(( $( @ ) ))",
    "cat <<< $( @ )",
    "( cat <<END\n$( @ )\nEND\n)",
    "if true; then @; fi",
    "for x in a; do @; done",
    "case a in a) @;; esac",
    "{ ls; } < $( @ )",
    "[[ $( @ ) ]]",
  );
  const wrapper = fc.oneof(
    nesting,
    fc.tuple(harmless, operator).map(([other, joint]) => `${other}${joint}@`),
    fc.tuple(operator, harmless).map(([joint, other]) => `@${joint}${other}`),
  );
  const policies = [project().policy, project({ readOnly: true, allow: ["Bash"] }).policy];
  await fc.assert(
    fc.asyncProperty(writing, fc.array(wrapper, { maxLength: 4 }), async (core, wrappers) => {
      const line = wrappers.reduce((inner, outer) => outer.replace("@", () => inner), core);
      for (const policy of policies) expect(await isAllowed(line, policy), line).toBe(false);
    }),
    { numRuns: 500 },
  );
});
