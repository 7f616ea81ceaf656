import type { Policy } from "./access.js";

/** What a policy denies, a few words each, for the start of a run and for the system prompt. */
export function describeDenials({ mode, allow, deny, readOnly }: Policy): string[] {
  const frozen = readOnly || mode === "plan";
  const open = (...tools: string[]): boolean =>
    mode === "bypassPermissions" || tools.some((tool) => allow.some(({ text }) => text === tool));
  const acceptsEdits = mode === "acceptEdits" && !frozen;
  const edits = acceptsEdits ? "edits outside the working folder or in .git, .brood and .claude" : "edits";
  const shell = `shell commands that are not plainly read-only${acceptsEdits ? ", but for mkdir, mv, cp and rm" : ""}`;
  const denials = [
    (frozen || !open("Edit", "Write")) && edits,
    (frozen || !open("Bash")) && shell,
    !open("Read") && "reading outside the working folder, or files of secrets",
    deny.length > 0 && `every call of ${deny.map(({ text }) => text).join(", ")}`,
  ];
  return denials.filter((denial) => denial !== false);
}
