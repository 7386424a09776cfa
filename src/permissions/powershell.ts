const BARE = String.raw`(?!~)[\w./\\:=~+-]+`;
const QUOTED = String.raw`'[\w./\\:=+ -]+'|"[\w./\\:=+ -]+"`;
/** Its name begins with a letter, or as a script's path does. A dot by itself would run the next word. */
const PLAIN_COMMAND = new RegExp(String.raw`^ *(?=[a-z]|\.[/\\])${BARE}(?: +(?:${BARE}|${QUOTED}))* *$`, "i");

/**
 * A PowerShell command in the syntax of bash, if it is only plain words, which mean the same in both. A pipe is not
 * plain: it carries files rather than their names, so that `ls | cat` prints them all.
 */
export function asBash(command: string): string | undefined {
  const parts = command.trim().split(/;|&&|\n/);
  return parts.every((part) => PLAIN_COMMAND.test(part)) ? command.replaceAll("\\", "/") : undefined;
}
