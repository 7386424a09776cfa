import type { ShellProgram } from "../ports/shell";
import { MsysGroup, msysPs } from "./msys";

// A script travels in the environment, never on the command line. There, Git Bash halves its backslashes and cuts it
// at 8 KB, Windows refuses 32 KB, other users can read it, and `pkill -f` finds its own pattern.

/** Windows takes up to 32,767 UTF-16 units in one variable. */
const PART = /.{1,8000}/gsu;
const GROUP_FILE = "ASK_AGENT_GROUP_FILE";

/** How to start a shell that runs a script. */
export interface ScriptLaunch {
  file: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  group?: MsysGroup;
}

/** Makes a shell run `script`, whole, and exit with its code. The variables that carry it are gone when it starts. */
export function scriptLaunch({ path, dialect }: ShellProgram, script: string, env: NodeJS.ProcessEnv): ScriptLaunch {
  if (dialect === "powershell") return powerShellLaunch(path, script, env);
  const { starter, variables } = posixStarter(script);
  if (process.platform !== "win32") return { file: path, args: ["-c", starter], env: { ...env, ...variables } };
  const group = new MsysGroup(() => msysPs(path));
  const args = ["-c", `echo $$ > "$${GROUP_FILE}"; unset ${GROUP_FILE}; ${starter}`];
  return { file: path, args, env: { ...env, ...variables, [GROUP_FILE]: group.file.replaceAll("\\", "/") }, group };
}

/** A line for `-c` that runs `script`, given these variables. */
export function posixStarter(script: string): { starter: string; variables: Record<string, string> } {
  const variables = carriers(script);
  const names = Object.keys(variables);
  const whole = names.map((name) => `$${name}`).join("");
  // With the space, `eval` takes no script for an option.
  return { starter: `ASK_AGENT_SCRIPT=${whole}; unset ${names.join(" ")}; eval " $ASK_AGENT_SCRIPT"`, variables };
}

function powerShellLaunch(file: string, script: string, env: NodeJS.ProcessEnv): ScriptLaunch {
  // Left alone, PowerShell turns every failure into code 1, and says nothing about a syntax error at the top level.
  const variables = carriers(`${script}\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }`);
  const names = Object.keys(variables).map((name) => `$env:${name}`);
  const starter = [
    "$ProgressPreference = 'SilentlyContinue'",
    "[Console]::OutputEncoding = [Text.UTF8Encoding]::new()",
    `$AskAgentScript = ${names.join(" + ")}`,
    ...names.map((name) => `${name} = $null`),
    "Invoke-Expression $AskAgentScript",
  ];
  // This is PowerShell 7's own policy. That of 5.1 runs no script file, and `npm` is one.
  const options = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "RemoteSigned"];
  return { file, args: [...options, "-Command", starter.join("; ")], env: { ...env, ...variables } };
}

function carriers(script: string): Record<string, string> {
  return Object.fromEntries((script.match(PART) ?? [""]).map((part, index) => [`ASK_AGENT_SCRIPT_${index}`, part]));
}
