import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseNumber } from "../../src/cli/numbers.js";
import { buildProgram } from "../../src/cli/program.js";
import { scene } from "../support/scene.js";

const COMMANDS = [
  "run",
  "map",
  "workflow",
  "scan",
  "demo",
  "runs",
  "show",
  "search",
  "view",
  "export",
  "resume",
  "fork",
  "redo",
  "diff",
  "undo",
  "send",
  "stop",
  "limits",
  "approve",
  "deny",
  "rm",
  "agents",
  "workflows",
  "config",
  "trust",
  "login",
  "logout",
  "doctor",
  "suite",
  "worker",
  "workers",
  "mcp",
];
const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

describe("bad input exits 2, says what to do and spends nothing", () => {
  const files = {
    "a.ts": "",
    "b.ts": "",
    "broken.json": '{\n  "type": "object"\n  "required": []\n}',
    "no-schema.json": '{ "type": "thing" }',
    "utf16.txt": Buffer.from("\ufeffone\n", "utf16le"),
    "latin1.txt": Buffer.from("café\n", "latin1"),
  };
  test.for<[string, string[], RegExp, { env?: Record<string, string | undefined>; input?: string }?]>([
    ["a missing key", ["run", "go"], /Set ANTHROPIC_API_KEY/i, { env: { ANTHROPIC_API_KEY: undefined } }],
    ["an unknown flag", ["run", "go", "--concurency", "2"], /Did you mean --concurrency.*brood run --help/s],
    ["an unknown command", ["frob"], /unknown command.*brood --help/s],
    ["another tool's command", ["list"], /'list'\n`brood runs` lists/],
    ["another tool's flag", ["run", "go", "--allowedTools=Edit"], /\n--allow RULE allows/],
    ["another tool's flag in a subcommand", ["suite", "run", "a.csv", "-j", "2"], /\n--concurrency N/],
    ["no run", ["show"], /`last` for the newest/],
    ["a child's number without its run", ["undo", "3"], /Name its run first, as in: last 3/],
    ["a prompt with no command", ["Audit it"], /brood run 'Audit it'/],
    ["a schema that is not JSON", ["run", "go", "--json-schema", "broken.json"], /broken\.json:3: not valid JSON/],
    ["JSON that is no schema", ["run", "go", "--json-schema", "no-schema.json"], /no-schema\.json.*not valid/],
    ["a schema in place of its file", ["run", "go", "--json-schema", "{}"], /path of a file/],
    ["an unknown model", ["run", "go", "--model", "claude-nope"], /no model "claude-nope".*--model/],
    ["an empty prompt", ["run"], /prompt is empty/, { input: " \n" }],
    ["an endless prompt", ["run"], /more than 16 MB/, { input: "x".repeat(17 * 2 ** 20) }],
    ["an unquoted prompt", ["run", "fix", "the", "bug"], /"the".*in quotes/],
    ["a glob that the shell expanded", ["map", "go", "--glob", "a.ts", "b.ts"], /"b.ts".*shell expands/],
    ["a glob with no match", ["map", "go", "--glob", "*.py"], /matches no file/],
    ["a missing items file", ["map", "go", "--items", "gone.txt"], /gone.txt: there is no such file/],
    ["items in UTF-16", ["map", "go", "--items", "utf16.txt"], /NUL bytes.*UTF-8/],
    ["items that are not UTF-8", ["map", "go", "--items", "latin1.txt"], /latin1.txt:1: .*not UTF-8/],
    ["two uses of standard input", ["map", "-", "--items", "-"], /not both/],
    ["an ambiguous number", ["run", "go", "--max-budget-usd", "1,5"], /--max-budget-usd: "1,5" is ambiguous/],
    ["a number out of range", ["run", "go", "--concurrency", "0"], /--concurrency .*from 1 to/],
    ["a bad variable", ["run", "go"], /BROOD_MAX_DEPTH/, { env: { BROOD_MAX_DEPTH: "99" } }],
    ["formats that disagree", ["run", "go", "--json", "--output-format", "text"], /disagree/],
    ["a follow-up without its run", ["resume", "now fix it"], /Name the run/],
    ["an unknown run", ["show", "zzz"], /No run starts with "zzz"/],
  ])("%s", async ([, args, message, options]) => {
    const { command, server } = await scene(() => "unused", { files });
    const { code, stdout, stderr } = await command(args, options);
    expect(stderr).toMatch(message);
    expect({ code, stdout, requests: server.requests }).toEqual({ code: 2, stdout: "", requests: [] });
  });
});

describe("numbers", () => {
  test.for<[string, string, number]>([
    ["1_000", "n", 1000],
    ["1,000,000", "n", 1e6],
    ["200k", "tokens", 200_000],
    ["1.1K", "tokens", 1100],
    ["2M", "tokens", 2e6],
    ["$5", "usd", 5],
    [".5", "usd", 0.5],
    ["$1,250.50", "usd", 1250.5],
    ["1e-3", "usd", 0.001],
    ["5m", "seconds", 300],
    ["20%", "share", 0.2],
  ])("%s as %s is %d", ([text, unit, value]) => {
    expect(parseNumber(text, "--flag", unit)).toBe(value);
  });

  test.for(["1,5", "0,500", "1,0000", "1.000", "1.000,5", "1.2.3", "", ".", "ten", "0x10", "Infinity", "$5", "5s"])(
    "%j is refused as a count, by the name of its flag",
    (text) => {
      expect(() => parseNumber(text, "--flag")).toThrow(/^--flag/);
    },
  );
});

describe("help", () => {
  test("the bare command lists the commands, and --version gives the package's", async () => {
    const { command } = await scene(() => "unused");
    const [help, version] = await Promise.all([command([]), command(["--version"])]);
    const listed = /Commands:\n(.*?)\n\n/s.exec(help.stdout)?.[1]?.match(/(?<=^ {2})\w+/gm);
    expect([help.code, listed]).toEqual([0, [...COMMANDS, "help"]]);
    expect(version).toMatchObject({ code: 0, stdout: `${JSON.parse(read("package.json")).version}\n` });
  });

  test("`help COMMAND` is that command's help, and a suite's offers no flag that it refuses", async () => {
    const { command } = await scene(() => "unused");
    const [map, suite] = await Promise.all([command(["help", "map"]), command(["suite", "help", "run"])]);
    expect([map.code, suite.code]).toEqual([0, 0]);
    expect(map.stdout).toMatch(/--model <id> +the children's model/);
    expect(suite.stdout).toContain("--repeats");
    expect(suite.stdout).not.toMatch(/--(isolation|verify|branch) /);
  });

  test.for(COMMANDS)("%s has an example", (name) => {
    const command = buildProgram("1.0.0").commands.find((candidate) => candidate.name() === name);
    let help = "";
    command?.configureOutput({ writeOut: (text) => void (help += text) }).outputHelp();
    expect(help).toMatch(new RegExp(`Examples:\\n  brood ${name}`));
  });

  test("the manual has every command and flag, and no flag that does not exist", () => {
    const manual = read("docs/commands.md");
    const program = buildProgram("1.0.0");
    const flags = [program, ...program.commands].flatMap(({ options }) => options.map(({ long }) => long));
    const ofOtherPrograms = ["--name-only"];
    expect(new Set(manual.match(/--[a-z][a-z-]+/g))).toEqual(new Set([...flags, "--help", ...ofOtherPrograms]));
    for (const name of COMMANDS) expect(manual).toContain(`\`brood ${name}`);
  });
});

test("a variable that nearly names an option gets a warning", async () => {
  const { command } = await scene(() => "done");
  const env = { BROOD_MAX_BUDGET: "1", BROOD_CONCURENCY: "2", BROOD_MAX_DEPTH: "1", BROOD_PROJECT_DIR: "." };
  const { stderr } = await command(["run", "lead"], { env });
  expect(stderr.match(/^warning: .*/gm)).toEqual([
    "warning: BROOD_MAX_BUDGET is not read. Did you mean BROOD_MAX_BUDGET_USD or BROOD_MAX_BUDGET_TOKENS?",
    "warning: BROOD_CONCURENCY is not read. Did you mean BROOD_CONCURRENCY?",
  ]);
});
