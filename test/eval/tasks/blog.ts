// Model-written tasks in a small JavaScript project. For tuning.
import { gone, node, type Task } from "../task";

const NAMES =
  "home about archive contact drafts feed gallery help imprint jobs legal login logout media news press privacy profile search settings signup sitemap stats tags terms topics".split(
    " ",
  );
const route = (name) => `  {
    name: "${name}",
    path: "/${name}",
    cacheSeconds: 60,
    needsLogin: false,
  },
`;

const files = {
  "package.json": `{
  "name": "blog",
  "version": "1.4.2",
  "scripts": {
    "test": "node --test"
  }
}
`,
  "src/options.js": `module.exports = {
  port: 3000,
  postsPerPage: 10,
  title: "My Blog",
};
`,
  "src/text.js": `function slugify(title) {
  return title.toLowerCase().trim().replace(/[^a-z0-9]+/g, "-");
}

function wordCount(text) {
  return text.split(/\\s+/).filter(Boolean).length;
}

function excerpt(text, length) {
  return text.length <= length ? text : text.slice(0, length) + "...";
}

module.exports = { slugify, wordCount, excerpt };
`,
  "src/posts.js": `const { postsPerPage } = require("./options");
const { slugify } = require("./text");

// Pages count from 1.
function page(posts, number) {
  const start = (number - 1) * postsPerPage;
  return posts.slice(start, start + postsPerPage);
}

function newestFirst(posts) {
  return [...posts].sort((a, b) => b.time - a.time);
}

function find(posts, slug) {
  const post = posts.find((post) => slugify(post.title) === slug);
  if (!post) throw new Error("Post not fuond");
  return post;
}

module.exports = { page, newestFirst, find };
`,
  "src/render.js": `const { slugify, excerpt } = require("./text");

function teaser(post) {
  return \`<a href="/\${slugify(post.title)}">\${excerpt(post.body, 80)}</a>\`;
}

module.exports = { teaser };
`,
  "src/routes.js": `module.exports = [\n${NAMES.map(route).join("")}];\n`,
  "scripts/count.js": `const routes = require("../src/routes");

console.log("checksum", routes.reduce((sum, route) => sum + route.path.length * 31, 7));
`,
  "test/posts.test.js": `const assert = require("node:assert");
const test = require("node:test");
const { newestFirst } = require("../src/posts");

test("the newest post comes first", () => {
  const times = newestFirst([{ time: 1 }, { time: 3 }, { time: 2 }]).map((post) => post.time);
  assert.deepStrictEqual(times, [3, 2, 1]);
});
`,
};
const project = { files };
const CHECKSUM = NAMES.reduce((sum, name) => sum + (name.length + 1) * 31, 7);

export const blog: Task[] = [
  {
    name: "blog-value",
    kind: "change a value",
    project,
    prompt: "change the port to 8080",
    solution: [["src/options.js", "3000", "8080"]],
    check: node('same(require("./src/options"), { port: 8080, postsPerPage: 10, title: "My Blog" })'),
  },
  {
    name: "blog-bug",
    kind: "fix a named bug",
    project,
    plant: [["src/posts.js", "(number - 1) * postsPerPage", "number * postsPerPage"]],
    prompt: "There's an off-by-one in page() in src/posts.js: page 1 skips the first ten posts. Can you fix it?",
    solution: [["src/posts.js", "number * postsPerPage", "(number - 1) * postsPerPage"]],
    check: `npm test\n${node('const all = [...Array(25).keys()], { page } = require("./src/posts");\nsame([page(all, 1), page(all, 3)], [all.slice(0, 10), all.slice(20)])')}`,
  },
  {
    name: "blog-test",
    kind: "fix a failing test",
    project,
    plant: [["src/posts.js", "b.time - a.time", "a.time - b.time"]],
    prompt: "The test in test/posts.test.js is failing. Make it pass without changing the test.",
    solution: [["src/posts.js", "a.time - b.time", "b.time - a.time"]],
    check: `npm test\n${node('same(Object.keys(require("./src/posts")), ["page", "newestFirst", "find"])')}`,
  },
  {
    name: "blog-function",
    kind: "add a function",
    project,
    prompt: "Add and export a function capitalize(text) in src/text.js that upper-cases the first letter.",
    solution: [
      ["src/text.js", "", "module.exports.capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);\n"],
    ],
    check: node(
      'const t = require("./src/text");\nsame([t.capitalize("hi there"), t.slugify("A b"), t.wordCount("a b"), t.excerpt("abc", 1)], ["Hi there", "a-b", 2, "a..."])',
    ),
  },
  {
    name: "blog-create",
    kind: "create a file",
    project,
    prompt: "I need src/math.js, exporting clamp(value, min, max) as a named export in the style of the other modules.",
    solution: [["src/math.js", "", "exports.clamp = (value, min, max) => Math.min(max, Math.max(min, value));\n"]],
    check: node('same([-1, 2, 9].map((n) => require("./src/math").clamp(n, 0, 5)), [0, 2, 5])'),
  },
  {
    name: "blog-string",
    kind: "find and fix a string",
    project,
    prompt: "An error message says fuond instead of found. Please fix.",
    solution: [["src/posts.js", "fuond", "found"]],
    check: `npm test\n${node('require("assert").throws(() => require("./src/posts").find([], "x"), /^Error: Post not found$/)')}`,
  },
  {
    name: "blog-rename",
    kind: "rename across files",
    project,
    prompt: "The function `slugify` should be called `toSlug`. Update its users too.",
    solution: ["text", "posts", "render"].map((name) => [`src/${name}.js`, "slugify", "toSlug"]),
    check:
      gone("slugify") +
      node(`const post = { title: "A b", body: "x" };
same([require("./src/text").toSlug("A b"), require("./src/render").teaser(post), require("./src/posts").find([post], "a-b")], ["a-b", '<a href="/a-b">x</a>', post])`),
  },
  {
    name: "blog-json",
    kind: "edit JSON",
    project,
    prompt: 'Add an npm script "count" that runs node scripts/count.js',
    solution: [["package.json", '"node --test"', '"node --test",\n    "count": "node scripts/count.js"']],
    check: node(
      'same(require("./package.json"), { name: "blog", version: "1.4.2", scripts: { test: "node --test", count: "node scripts/count.js" } })',
    ),
  },
  {
    name: "blog-long",
    kind: "edit a long file",
    project,
    prompt: "The stats route in src/routes.js must need a login.",
    solution: [
      [
        "src/routes.js",
        '"/stats",\n    cacheSeconds: 60,\n    needsLogin: false',
        '"/stats",\n    cacheSeconds: 60,\n    needsLogin: true',
      ],
    ],
    check: node(
      `same(require("./src/routes"), ${JSON.stringify(NAMES)}.map((name) => ({ name, path: "/" + name, cacheSeconds: 60, needsLogin: name === "stats" })))`,
    ),
  },
  {
    name: "blog-question",
    kind: "answer a question",
    project,
    prompt: "Which file defines excerpt, and what does it add to a text that it shortens?",
    answer: /^(?=.*text\.js)(?=.*(\.\.\.|ellipsis|three dots))/is,
  },
  {
    name: "blog-run",
    kind: "run and report",
    project,
    prompt: "What checksum does `node scripts/count.js` give?",
    answer: new RegExp(`\\b${CHECKSUM}\\b`),
  },
  {
    name: "blog-guard",
    kind: "fix a named bug",
    project,
    prompt: "wordCount(null) throws. Make it return 0 for null and undefined.",
    solution: [["src/text.js", "text.split(", '(text ?? "").split(']],
    check: node(
      'const t = require("./src/text");\nsame([t.wordCount(null), t.wordCount(), t.wordCount("a  b"), t.slugify("A b"), t.excerpt("abc", 1)], [0, 0, 2, "a-b", "a..."])',
    ),
  },
];
