// Preloaded for a reviewer's test: does each test call the project's code, and does it read its source text?
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { Session } = require("node:inspector");
const { syncBuiltinESMExports } = require("node:module");
const { relative, resolve, sep } = require("node:path");
const { fileURLToPath } = require("node:url");
const plan = require("./plan.json");
const { write } = require("./record.cjs");

const TEST_PATH = new RegExp(plan.test_pattern);
let readSource = false;
let startedProgram = false;

function inProject(location) {
  const file = String(location).startsWith("file:") ? fileURLToPath(location) : resolve(String(location));
  const path = relative(plan.root, file).replaceAll(sep, "/");
  return file.startsWith(plan.root + sep) && !/node_modules\/|\.pnp\./.test(path) && !TEST_PATH.test(path);
}

// Loaders read source files too, and the project may start programs; only the test's own calls count.
function spy(owner, name, notice) {
  const original = owner[name];
  function watched(...args) {
    const frames = String(new Error().stack).split("\n").slice(2);
    const caller = frames.find((frame) => !/node:(fs|util|internal\/(util|fs))|watch\.cjs/.test(frame));
    if (caller?.includes(plan.test)) notice(args);
    return original.apply(this, args);
  }
  owner[name] = Object.defineProperties(watched, Object.getOwnPropertyDescriptors(original));
}

function noticeRead([file]) {
  readSource ||= /\.([cm]?[jt]sx?|vue|svelte)$/.test(String(file)) && inProject(file);
}

["readFile", "readFileSync", "open", "openSync", "createReadStream"].forEach((n) => spy(fs, n, noticeRead));
["readFile", "open"].forEach((name) => spy(fs.promises, name, noticeRead));
for (const name of ["exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync", "fork"]) {
  spy(childProcess, name, ([program]) => (startedProgram ||= name === "fork" || /node|tsx/.test(program)));
}
syncBuiltinESMExports();

// Loading a module runs its top level and a wrapper around that. Neither is yet a test of it.
function wasCalled({ functions }) {
  const ranges = functions.map((each) => ({ ...each.ranges[0], name: each.functionName }));
  const whole = ranges.find((range) => range.startOffset === 0 && !range.name);
  const isWrapper = ({ name, endOffset }) => /^(Object\.<.*)?$/.test(name) && endOffset + 5 > whole?.endOffset;
  return ranges.some((range) => range.count > 0 && !isWrapper(range));
}

let session;

function start() {
  if (session) return;
  session = new Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: false });
}

// Taking the counts resets them, so each test answers for what ran since the one before it.
function report(title) {
  session.post("Profiler.takePreciseCoverage", (error, { result }) => {
    const scripts = result.filter(({ url }) => /^(file:|\/|\w:)/.test(url) && inProject(url));
    const called = startedProgram || scripts.some(wasCalled);
    write({ watched: title, ran_project: called && !readSource });
  });
  startedProgram = false;
}

process.watchTests = (afterEach, currentTitle) => {
  start();
  afterEach(function () {
    report(currentTitle(this));
  });
};

if (plan.runner === "node" && process.argv[1] === plan.test && require("node:worker_threads").isMainThread) {
  const { afterEach, beforeEach } = require("node:test");
  beforeEach(start);
  afterEach((test) => report(test.name));
}
