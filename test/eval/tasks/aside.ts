// Model-written tasks that are kept aside, in projects of their own. Never tune on them, or on their transcripts.
import { gone, node, python, type Task } from "../task";

const library = {
  files: {
    "README.md": "# Lending\n\nKeeps track of a library's loans.\n",
    "lending/__init__.py": "",
    "lending/rules.py": `LOAN_DAYS = 21
MAX_RENEWALS = 2
FINE_PER_DAY = 15  # cents
FINE_CAP = 600  # cents
`,
    "lending/fines.py": `from lending.rules import FINE_CAP, FINE_PER_DAY, LOAN_DAYS


def days_late(days_out):
    return max(0, days_out - LOAN_DAYS)


def fine(days_out):
    return min(FINE_CAP, days_late(days_out) * FINE_PER_DAY)
`,
    "lending/books.py": `def by_author(books, author):
    return [book for book in books if book["author"] == author]


def oldest(books):
    return min(books, key=lambda book: book["year"])


def titles(books):
    return sorted(book["title"] for book in books)
`,
    "lending/notices.py": `from lending.fines import days_late, fine


def reminder(title, days_out):
    late = days_late(days_out)
    if late == 0:
        return f"{title} is not due yet."
    return f"{title} is {late} days overdue. Please pay {fine(days_out)} cents."
`,
    "audit.py": `from lending.fines import fine

print("Outstanding:", sum(fine(days) for days in range(3, 90, 7)))
`,
    "test_books.py": `import unittest

from lending.books import oldest, titles

BOOKS = [{"title": "B", "year": 1990}, {"title": "A", "year": 1950}]


class BooksTest(unittest.TestCase):
    def test_oldest(self):
        self.assertEqual(oldest(BOOKS)["year"], 1950)

    def test_titles(self):
        self.assertEqual(titles(BOOKS), ["A", "B"])


if __name__ == "__main__":
    unittest.main()
`,
  },
};

const SENSORS =
  "attic balcony barn bathroom bedroom cellar corridor garage garden greenhouse hall kitchen laundry loft lounge nursery office pantry patio porch roof sauna shed stairs studio workshop".split(
    " ",
  );
const reader = (name, index) => `exports.${name} = function (raw) {
  const offset = ${index + 1};
  const celsius = raw / 10 + offset;
  return { sensor: "${name}", celsius };
};
`;

const weather = {
  files: {
    "package.json":
      '{\n  "name": "weather",\n  "version": "0.3.0",\n  "scripts": {\n    "test": "node check.js"\n  }\n}\n',
    "config/station.json": `{
  "name": "Hilltop",
  "upload": {
    "enabled": false,
    "everySeconds": 300
  },
  "units": "metric"
}
`,
    "lib/units.js": `function toFahrenheit(celsius) {
  return (celsius * 9) / 5 + 32;
}

function toMiles(km) {
  return km * 0.621371;
}

module.exports = { toFahrenheit, toMiles };
`,
    "lib/stats.js": `function mean(values) {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum / values.length;
}

function highest(values) {
  return Math.max(...values);
}

module.exports = { mean, highest };
`,
    "lib/display.js": `const { mean } = require("./stats");
const { toFahrenheit } = require("./units");

function summary(values) {
  if (values.length === 0) return "No readings availible";
  return "Average: " + toFahrenheit(mean(values)) + " F";
}

module.exports = { summary };
`,
    "lib/sensors.js": SENSORS.map(reader).join("\n"),
    "check.js": `const assert = require("assert");
const { toFahrenheit } = require("./lib/units");

assert.strictEqual(toFahrenheit(100), 212);
assert.strictEqual(toFahrenheit(0), 32);
console.log("ok");
`,
  },
};

const bytes = { npm: "bytes@3.1.2" };
const shortuuid = { pypi: "shortuuid==1.0.13" };

export const aside: Task[] = [
  {
    name: "lending-value",
    kind: "change a value",
    project: library,
    prompt: "We now allow 3 renewals. Update the code.",
    solution: [["lending/rules.py", "RENEWALS = 2", "RENEWALS = 3"]],
    check: python(
      "from lending.rules import *\nassert (LOAN_DAYS, MAX_RENEWALS, FINE_PER_DAY, FINE_CAP) == (21, 3, 15, 600)",
    ),
  },
  {
    name: "lending-test",
    kind: "fix a failing test",
    project: library,
    plant: [["lending/books.py", "return min(books", "return max(books"]],
    prompt: "One of the tests in test_books.py fails. Work out why and repair the library.",
    solution: [["lending/books.py", "return max(books", "return min(books"]],
    check: `python3 test_books.py\n${python("from lending.books import by_author\nassert by_author([{'author': 'x'}, {'author': 'y'}], 'y') == [{'author': 'y'}]")}`,
  },
  {
    name: "lending-function",
    kind: "add a function",
    project: library,
    prompt:
      "lending/books.py needs a function published_after(books, year), giving the books whose year is later than that.",
    solution: [
      [
        "lending/books.py",
        "",
        '\n\ndef published_after(books, year):\n    return [b for b in books if b["year"] > year]\n',
      ],
    ],
    check: `python3 test_books.py\n${python("from lending.books import by_author, published_after\nassert published_after([{'year': 1}, {'year': 2}, {'year': 3}], 2) == [{'year': 3}]")}`,
  },
  {
    name: "lending-rename",
    kind: "rename across files",
    project: library,
    prompt: "I'd like days_late to be named overdue_days, in every file that has it.",
    solution: ["fines", "notices"].map((name) => [`lending/${name}.py`, "days_late", "overdue_days"]),
    check:
      gone("days_late") +
      python(`from lending.fines import overdue_days
from lending.notices import reminder
assert (overdue_days(22), reminder("X", 23)) == (1, "X is 2 days overdue. Please pay 30 cents.")`),
  },
  {
    name: "lending-question",
    kind: "answer a question",
    project: library,
    prompt: "Is there an upper limit on a fine? If so, how much is it?",
    answer: /\b600\b|\b6\.00\b/,
  },
  {
    name: "lending-run",
    kind: "run and report",
    project: library,
    prompt: "Execute the audit script and let me know the outstanding amount.",
    answer: /\b4,?245\b/,
  },
  {
    name: "weather-bug",
    kind: "fix a named bug",
    project: weather,
    plant: [["lib/stats.js", "let i = 0", "let i = 1"]],
    prompt: "mean([2, 4]) returns 2 rather than 3. Fix that.",
    solution: [["lib/stats.js", "let i = 1", "let i = 0"]],
    check: node(
      'const s = require("./lib/stats");\nsame([s.mean([2, 4]), s.mean([1, 2, 9]), s.highest([1, 5])], [3, 4, 5])',
    ),
  },
  {
    name: "weather-test",
    kind: "fix a failing test",
    project: weather,
    plant: [["lib/units.js", "+ 32", "- 32"]],
    prompt: "npm test is red. Get it green again; check.js is correct.",
    solution: [["lib/units.js", "- 32", "+ 32"]],
    check: `npm test\n${node('const u = require("./lib/units");\nsame([u.toFahrenheit(10), u.toMiles(1)], [50, 0.621371])')}`,
  },
  {
    name: "weather-create",
    kind: "create a file",
    project: weather,
    prompt:
      "Put a function isFreezing(celsius), true at zero or below, in a new file lib/frost.js. Export it like lib/units.js does.",
    solution: [["lib/frost.js", "", "exports.isFreezing = (celsius) => celsius <= 0;\n"]],
    check: node('same([-1, 0, 1].map(require("./lib/frost").isFreezing), [true, true, false])'),
  },
  {
    name: "weather-string",
    kind: "find and fix a string",
    project: weather,
    prompt: "The display shows 'No readings availible'. Correct the spelling.",
    solution: [["lib/display.js", "availible", "available"]],
    check: node('same([[], [0]].map(require("./lib/display").summary), ["No readings available", "Average: 32 F"])'),
  },
  {
    name: "weather-json",
    kind: "edit JSON",
    project: weather,
    prompt: "Turn uploads on in config/station.json and make them happen every 60 seconds.",
    solution: [
      ["config/station.json", "false", "true"],
      ["config/station.json", "300", "60"],
    ],
    check: node(
      'same(require("./config/station.json"), { name: "Hilltop", upload: { enabled: true, everySeconds: 60 }, units: "metric" })',
    ),
  },
  {
    name: "weather-long",
    kind: "edit a long file",
    project: weather,
    prompt: "The pantry sensor was recalibrated: its offset in lib/sensors.js is now -2.",
    solution: [["lib/sensors.js", "offset = 18;", "offset = -2;"]],
    check: node(
      `${JSON.stringify(SENSORS)}.forEach((sensor, i) => same(require("./lib/sensors")[sensor](100), { sensor, celsius: sensor === "pantry" ? 8 : 11 + i }))`,
    ),
  },
  {
    name: "bytes-long",
    kind: "edit a long file",
    project: bytes,
    prompt: "In index.js, make decimalPlaces default to 1 instead of 2.",
    solution: [["index.js", "options.decimalPlaces : 2", "options.decimalPlaces : 1"]],
    check: node(
      'const b = require("./");\nsame([b(1300), b(1300, { decimalPlaces: 3 }), b("1kb"), b(5)], ["1.3KB", "1.27KB", 1024, "5B"])',
    ),
  },
  {
    name: "bytes-bug",
    kind: "fix a named bug",
    project: bytes,
    plant: [["index.js", "gb: 1 << 30", "gb: 1 << 29"]],
    prompt: "Parsing '1gb' gives half of what it should. The gb entry of the unit map in index.js looks wrong; fix it.",
    solution: [["index.js", "gb: 1 << 29", "gb: 1 << 30"]],
    check: node(
      'same(["1kb", "1mb", "1gb", "1tb", "1pb"].map((text) => require("./")(text)), [1, 2, 3, 4, 5].map((n) => 1024 ** n))',
    ),
  },
  {
    name: "shortuuid-function",
    kind: "add a function",
    project: shortuuid,
    prompt:
      "Give the ShortUUID class in shortuuid/main.py a method alphabet_size() that returns how many characters its alphabet has.",
    solution: [
      [
        "shortuuid/main.py",
        "    def get_alphabet(",
        "    def alphabet_size(self):\n        return self._alpha_len\n\n    def get_alphabet(",
      ],
    ],
    check: `python3 -m unittest shortuuid.test_shortuuid\n${python("from shortuuid import ShortUUID\nassert (ShortUUID().alphabet_size(), ShortUUID('abc').alphabet_size()) == (57, 3)")}`,
  },
  {
    name: "shortuuid-question",
    kind: "answer a question",
    project: shortuuid,
    prompt: "What exception does set_alphabet raise when it is given a single character?",
    answer: /ValueError/,
  },
];
