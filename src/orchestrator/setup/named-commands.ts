import { findNamed } from "../../config/names.js";
import type { Skill } from "../../config/skills.js";
import type { UserFiles } from "../../config/user-files.js";

/** Something that the user can run as `/name`. */
export interface NamedCommand {
  name: string;
  takes: string;
  description: string;
  /** A workflow has none. */
  skill?: Skill;
}

/** Skills come first, since one often has the name of the workflow that it prepares. */
export async function commandsOf({ skills, workflows }: UserFiles): Promise<NamedCommand[]> {
  const { listAll } = await import("../../workflow/catalog.js");
  const own = skills
    .filter(({ userInvocable }) => userInvocable)
    .map((skill) => ({ name: skill.name, takes: skill.argumentHint, description: skill.description, skill }));
  const scripts = (await listAll(workflows)).filter(({ name }) => findNamed(own, name)?.name !== name);
  return [...own, ...scripts.map(({ name, description }) => ({ name, takes: "", description }))];
}
