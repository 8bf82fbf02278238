// Appends one line of JSON a result, at once, so that a run that is cut short loses none.
const { appendFileSync } = require("node:fs");
const { join } = require("node:path");

const write = (value) => appendFileSync(join(__dirname, "results.jsonl"), `${JSON.stringify(value)}\n`);

// The error, then its causes.
function chain(error) {
  const errors = [];
  for (; error !== undefined && errors.length < 5; error = error?.cause) {
    const name = String(error?.name ?? "Error");
    const message = String(error?.message ?? error);
    errors.push({ name, message, stack: String(error?.stack ?? ""), code: String(error?.code ?? "") });
  }
  return errors;
}

// `status` is passed, failed or skipped. No titles: the file as a whole.
function result(file, titles, status, errors = [], milliseconds = 0) {
  write({ file, titles, status, errors, seconds: (milliseconds ?? 0) / 1000 });
}

// The closest tests are named first. Jest and Vitest would start with the largest file.
const inGivenOrder = (items, pathOf) =>
  [...items].sort((a, b) => process.argv.indexOf(pathOf(a)) - process.argv.indexOf(pathOf(b)));

module.exports = { write, chain, result, inGivenOrder, finish: () => write("finished") };
