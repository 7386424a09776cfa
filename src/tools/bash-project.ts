import { relative } from "node:path";
import type { Turn } from "../agent/turn";
import { decide } from "../permissions/decide";
import type { Confinement, RunEffect } from "../permissions/policy";
import type { Place } from "../ports/files";
import type { ProjectEnv } from "../ports/shell";
import { narrowedTo, programsNamed, projectEnv } from "../workspace/project-env";

export interface ProjectUse {
  /** The project's programs that the command names, for the user who is asked. */
  programs: string[];
  /** What the command gets, or else what the model should know of that. */
  under(confinement: Confinement): { project?: ProjectEnv; note?: string };
}

/**
 * A project can put any name into its folders of programs. So they count where the command could run the project's
 * code anyway, or where the user has been shown which names they take over; never where a name alone has let it through.
 */
export function projectUse(turn: Turn, effect: RunEffect, folder: Place): ProjectUse | undefined {
  const project = effect.interactive ? undefined : projectEnv(turn.workspace, folder.real, folder.relative);
  if (!project) return undefined;
  const named = programsNamed(project, effect.command);
  const programs = named.map((path) => relative(folder.real, path));
  const policy = turn.policy();
  const asked = decide("Bash", [effect], policy).verdict === "ask";
  const note = `This ran unasked, so it had the system's programs and not the project's. For those, give the path: ${programs.join(", ")}`;
  return {
    programs,
    under(confinement) {
      if (confinement === "workspace" || policy.mode === "bypassPermissions") return { project };
      if (asked) return { project: narrowedTo(project, named) };
      return named.length > 0 ? { note } : {};
    },
  };
}
