// Mocha on Windows' Node under Wine. scripts/wine.ts starts it.
const { writeSync } = require("node:fs");
const { Socket } = require("node:net");
const { Writable } = require("node:stream");

// Node cannot open a Linux pipe or terminal as a stream, but it can write to it.
for (const [index, name] of ["stdout", "stderr"].entries()) {
  const write = (bytes, _encoding, done) => {
    writeSync(index + 1, bytes);
    done();
  };
  Object.defineProperty(process, name, { value: new Writable({ write }) });
}

// Wine lacks this socket option, and `fetch` fails on it.
Socket.prototype.setKeepAlive = function () {
  return this;
};

const { files, options, compiled } = require(process.argv[2]);
process.setSourceMapsEnabled(true);
const { ".json": json } = require.extensions;
// In this order, prices.ts is found before prices.json.
delete require.extensions[".json"];
require.extensions[".ts"] = (module, path) => module._compile(compiled[path], path);
require.extensions[".json"] = json;

const { Mocha } = require("mocha");
const { mochaHooks: rootHooks } = require("./setup.ts");
const mocha = new Mocha({ ...options, rootHooks, reporter: require("./reporter.ts"), timeout: 120_000, slow: 10_000 });
for (const file of files) mocha.addFile(file);
mocha.run((failures) => process.exit(failures > 0 ? 1 : 0));
