import { isRecord } from "../../base/records.js";

type Fields = Record<string, unknown>;

/** How the result of one tool looks to a hook. */
interface Shape {
  of(text: string, input: Fields): unknown;
  /** The text in a response of this shape, if it is one. */
  textIn?(response: Fields): unknown;
}

const NUMBERED_LINE = /^ *(\d+)\t(.*)$/gm;

function blocksOf(text: string): Fields[] {
  return [{ type: "text", text }];
}

function textOfBlocks(blocks: unknown): string | undefined {
  const isText = (block: unknown): boolean => isRecord(block) && typeof block.text === "string";
  return Array.isArray(blocks) && blocks.every(isText)
    ? blocks.map((block: Fields) => block.text).join("\n")
    : undefined;
}

/** Without brood's notes, which stand in brackets. */
function fileList(text: string): Fields {
  const filenames = /^No (files|matches)/.test(text)
    ? []
    : text.split("\n").filter((line) => !/^\[.* .*\]$/.test(line));
  return { filenames, numFiles: filenames.length };
}

function joinedNames({ filenames }: Fields): string | undefined {
  return Array.isArray(filenames) ? filenames.join("\n") : undefined;
}

const SHAPES = new Map<string, Shape>(
  Object.entries({
    Read: {
      of(text, { file_path: filePath }) {
        const lines = [...text.matchAll(NUMBERED_LINE)];
        const content = lines.length > 0 ? lines.map(([, , line]) => line).join("\n") : text;
        return {
          type: "text",
          file: { filePath, content, numLines: lines.length, startLine: Number(lines[0]?.[1] ?? 1) },
        };
      },
      textIn: ({ file }) => isRecord(file) && file.content,
    },
    Write: {
      of: (text, { file_path: filePath, content }) => ({
        type: text.startsWith("Created") ? "create" : "update",
        filePath,
        content,
        success: true,
      }),
    },
    Edit: {
      of: (_text, { file_path: filePath, old_string: oldString, new_string: newString, replace_all }) => ({
        filePath,
        oldString,
        newString,
        replaceAll: replace_all ?? false,
        userModified: false,
        success: true,
      }),
    },
    Bash: {
      of: (stdout) => ({ stdout, stderr: "", interrupted: false, isImage: false }),
      textIn: ({ stdout, stderr }) => typeof stdout === "string" && [stdout, stderr].filter(Boolean).join("\n"),
    },
    Glob: { of: (text) => ({ ...fileList(text), truncated: text.endsWith("to see more.]") }), textIn: joinedNames },
    Grep: {
      of: (content, { output_mode: mode = "files_with_matches" }) =>
        mode === "files_with_matches" ? { mode, ...fileList(content) } : { mode, filenames: [], numFiles: 0, content },
      textIn: (response) => response.content ?? joinedNames(response),
    },
    WebFetch: { of: (result, { url }) => ({ url, result }), textIn: ({ result }) => result },
    WebSearch: {
      of: (text, { query }) => ({ query, results: [text] }),
      textIn: ({ results }) =>
        Array.isArray(results) && results.every((each) => typeof each === "string") && results.join("\n"),
    },
    TodoWrite: { of: (_text, { todos }) => ({ newTodos: todos }) },
    Skill: { of: (_text, { skill }) => ({ success: true, commandName: skill }) },
    Task: {
      of: (text, { prompt }) => ({
        status: text.startsWith("Started in the background") ? "async_launched" : "completed",
        prompt,
        content: blocksOf(text),
      }),
      textIn: ({ content }) => textOfBlocks(content),
    },
  } satisfies Record<string, Shape>),
);

/** A result in the shape that Claude Code gives its hooks for that tool. It is the text for a tool that it lacks. */
export function toolResponseOf(tool: string, input: unknown, text: string): unknown {
  if (tool.startsWith("mcp__")) return blocksOf(text);
  return SHAPES.get(tool)?.of(text, isRecord(input) ? input : {}) ?? text;
}

/** What the model is told when a hook has replaced a response: text as it is, the text in the tool's shape, or else JSON. */
export function textOfResponse(tool: string, response: unknown): string {
  const text = isRecord(response) ? SHAPES.get(tool)?.textIn?.(response) : (textOfBlocks(response) ?? response);
  return typeof text === "string" ? text : JSON.stringify(response);
}
