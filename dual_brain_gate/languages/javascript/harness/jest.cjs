// A reporter for Jest, and its sequencer.
const { finish, inGivenOrder, result } = require("./record.cjs");

// Jest hands over an error as text: its message, then its stack.
function parse(stack, details) {
  const [, name = "Error", message] = /^(?:(\w*Error)(?: \[\w+\])?: )?([^]*?)(?:\n\s+at |$)/.exec(stack);
  const isAssertion = details?.matcherResult || /^(expect|assert)\b/.test(message);
  return { name, message, stack, code: isAssertion ? "ERR_ASSERTION" : "" };
}

module.exports = class Reporter {
  sort = (tests) => inGivenOrder(tests, (test) => test.path);
  cacheResults() {}

  onTestResult({ path }, file) {
    for (const test of file.testResults) {
      const status = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
      const errors = test.failureMessages.map((stack, index) => parse(stack, test.failureDetails?.[index]));
      result(path, [...test.ancestorTitles, test.title], status, errors, test.duration);
    }
    if (file.testExecError) {
      result(path, [], "failed", [parse(file.failureMessage.replace(/^.*failed to run\s+/, ""))]);
    }
  }

  onRunComplete() {
    finish();
  }
};
