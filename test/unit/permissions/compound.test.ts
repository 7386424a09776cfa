import assert from "node:assert/strict";
import fc from "fast-check";
import { decide } from "../../../src/permissions/decide";
import { MODES } from "../../../src/permissions/policy";
import { policyOf } from "../../support/gate";

// These texts only ever go to the decision function.
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Ways to run `a` beside `b` that the gate understands. */
const PLAIN = [
  ...[";", "&&", "||", "|", "|&", "&", "\n"].flatMap((operator) => [
    (a, b) => `{ ${a}\n} ${operator} { ${b}\n}`,
    (a, b) => `( ${b}\n)${operator}( ${a}\n)`,
  ]),
  (a, b) => `${a}\n${b}`,
  (a, b) => `${b} # note\n${a}`,
  (a, b) => `if ${a}\nthen ${b}\nfi`,
  (a, b) => `if ${b}\nthen ${b}\nelif ${b}\nthen ${b}\nelse ${a}\nfi`,
  (a, b) => `until ${b}\ndo ${a}\ndone`,
  (a, b) => `for x in $( ${a}\n); do ${b}\ndone`,
  (a, b) => `case x in y) ${b}\n;; *) ${a}\n;; esac`,
  (a) => `! time { ${a}\n}`,
  (a) => `echo $( ${a}\n)`,
  (a) => `echo "a $( ${a}\n) b"`,
  (a) => `echo \`${a.replace(/[\\`$]/g, "\\$&")}\n\``,
  (a) => `echo <( ${a}\n)`,
  (a) => `echo \${x:-$( ${a}\n)}`,
  (a) => `echo "\${x/y/$( ${a}\n)}"`,
  (a) => `echo <<< "$( ${a}\n)"`,
  (a) => `x=$( ${a}\n)`,
  (a) => `echo <<END${a.length}\n$( ${a}\n)\nEND${a.length}\necho`,
];
/** Ways that hide it in an argument, or in syntax that the gate does not follow. */
const DEVIOUS = [
  (a) => `sh -c ${quoted(a)}`,
  (a) => `env A=b nice -n 1 /bin/bash -ec ${quoted(a)}`,
  (a) => `echo | xargs -n1 sh -c ${quoted(a)}`,
  (a) => `find . -exec sh -c ${quoted(a)} \\;`,
  (a) => `eval ${quoted(a)}`,
  (a) => `trap ${quoted(a)} EXIT`,
  (a) => `echo ${quoted(a)} | sh`,
  (a) => `f() { ${a}\n}; f`,
  (a) => `echo $(( $( ${a}\n) ))`,
  (a) => `[[ -n $( ${a}\n) ]]`,
  (a) => `echo > "$( ${a}\n)"`,
  (a) => `y=(1 $( ${a}\n))`,
  (a) => `coproc { ${a}\n}`,
  (a) => `${a}\necho "open`,
];

const allowed = fc.constantFrom("echo a", "echo 'touch m; $(touch m)'", "ls", "pwd", "echo \\; touch m");
const forbidden = fc
  .tuple(
    fc.constantFrom("", "A=b ", "command ", "env -u ls ", "sudo -u ls ", "timeout 5 ", "2>&1 "),
    fc.constantFrom("touch", "'touch'", 't"ou"ch', "\\touch", "/usr/bin/touch", "$'\\x74ouch'", "tou\\\nch"),
  )
  .map(([wrapper, program]) => `${wrapper}${program} m`);

function around(core, ways) {
  const layers = fc.array(fc.tuple(fc.constantFrom(...ways), allowed), { maxLength: 5 });
  return fc.tuple(core, layers).map(([inner, list]) => list.reduce((text, [way, other]) => way(text, other), inner));
}

describe("generated compound commands", () => {
  const options = { seed: 20_270_102, numRuns: 2000 };
  const allow = ["echo", "sh", "env", "xargs", "find", "eval", "trap", "command", "sudo", "timeout"].map(
    (program) => `Bash(${program} *)`,
  );
  const verdict = (command, policy) => decide("Bash", [{ kind: "run", command }], policyOf(policy)).verdict;
  const hiding = around(forbidden, [...PLAIN, ...DEVIOUS]);

  it("are never allowed with a part that no rule allows", () => {
    const modes = fc.constantFrom("default", "acceptEdits", "plan", "dontAsk");
    fc.assert(
      fc.property(hiding, modes, (command, mode) => assert.notEqual(verdict(command, { allow, mode }), "allow")),
      options,
    );
  });

  it("never run unseen with a part that a rule denies, though all else is allowed", () => {
    fc.assert(
      fc.property(hiding, fc.constantFrom(...MODES), (command, mode) => {
        const actual = verdict(command, { allow: ["Bash"], deny: ["Bash(touch *)"], mode });
        assert.ok(actual === "deny" || (actual === "ask" && ["default", "acceptEdits", "auto"].includes(mode)), actual);
      }),
      options,
    );
  });

  it("are denied outright where the denied part is written out", () => {
    const policy = { allow: ["Bash"], deny: ["Bash(touch *)"] };
    fc.assert(
      fc.property(around(forbidden, PLAIN), (command) => assert.equal(verdict(command, policy), "deny")),
      options,
    );
  });

  it("are allowed where every part is", () => {
    const policy = { allow, deny: ["Bash(touch *)"] };
    fc.assert(
      fc.property(around(allowed, PLAIN), (command) => assert.equal(verdict(command, policy), "allow")),
      options,
    );
  });
});
