/** For each of brood's tools, what earlier versions of Claude Code, and other editors, call tools that do its work. */
const OTHER_NAMES = {
  Read: "NotebookRead readFile read_file view codebase search",
  Glob: "LS listDirectory list_dir fileSearch codebase search",
  Grep: "textSearch usages codebase search",
  Edit: "MultiEdit NotebookEdit editFiles edit_file",
  Write: "createFile write_file editFiles",
  Bash: "runCommands runInTerminal run_in_terminal terminalCommand terminal shell execute",
  WebFetch: "fetch web",
  WebSearch: "web",
  TodoWrite: "todo todos TaskCreate TaskUpdate",
  Task: "runSubagent",
};

/** The tools that stand in for one that brood lacks. Editors may write a group before the name, as in `search/codebase`. */
export function equivalentsOf(entry: string): string[] {
  const name = entry.toLowerCase().replace(/^(edit|execute|read|search|web)\//, "");
  return Object.entries(OTHER_NAMES).flatMap(([tool, others]) =>
    others.toLowerCase().split(" ").includes(name) ? [tool] : [],
  );
}
