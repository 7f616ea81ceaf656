const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__)\//i;
const TEST_NAME = /(^|[/._-])(tests?|spec)\.\w+$|(^|\/)test[_-][^/]*$|[a-z]Tests?\.\w+$/;

/** What declares a test in JavaScript, Python, Go and Rust. The last group is its name. A skipped one does not match. */
const DECLARATIONS = [
  /(?<![\w.$])(?:it|test)(?:\.(?:only|concurrent|serial))?\(\s*(["'`])((?:\\.|(?!\1).){1,300})\1/g,
  /^[ \t]*(?:async )?def (test\w*)/gm,
  /^func ((?:Test|Fuzz|Example)\w*)\(/gm,
  /#\[(?:\w+::)?test\b[^\]\n]*\](?:\s*#\[(?!ignore)[^\]\n]*\])*\s*(?:pub )?(?:async )?fn (\w+)/g,
];

export function isTestFile(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

export function testNamesIn(source: string): string[] {
  return DECLARATIONS.flatMap((pattern) => Array.from(source.matchAll(pattern), (match) => match.at(-1) as string));
}
