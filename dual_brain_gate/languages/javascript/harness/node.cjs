// A reporter for node:test, in the process that runs one test file.
const { chain, finish, result } = require("./record.cjs");

module.exports = async function* report(events) {
  const titles = [];
  let waiting = 0;
  let previousNesting = 0;
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:dequeue") waiting += 1;
    if (type !== "test:pass" && type !== "test:fail") continue;
    waiting -= 1;
    const error = data.details.error;
    const isGroup = data.details.type === "suite" || previousNesting > data.nesting;
    previousNesting = data.nesting;
    if (isGroup && (!error || error.failureType === "subtestsFailed")) continue;
    const status = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    const errors = chain(error?.cause ?? error);
    result(process.argv[1], titles.slice(0, data.nesting + 1), status, errors, data.details.duration_ms);
  }
  if (waiting <= 0) finish();
};
