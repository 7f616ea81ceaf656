import { expect, onTestFinished, test } from "vitest";
import { Programs, TooMuchOutput } from "../../src/workspace/programs.js";
import { tempFolder } from "../support/folders.js";

test("a program that prints without end is ended at the limit, which is named", async () => {
  const programs = new Programs({ PATH: process.env.PATH as string });
  onTestFinished(() => programs.close());
  const failure = await programs.run("cat", ["/dev/zero"], { cwd: tempFolder() }).catch((error: unknown) => error);
  expect(failure).toBeInstanceOf(TooMuchOutput);
  expect(String(failure)).toContain("cat printed over 256 MiB");
});
