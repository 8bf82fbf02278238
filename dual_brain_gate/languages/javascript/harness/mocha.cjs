// A reporter for Mocha.
const { chain, finish, result } = require("./record.cjs");

module.exports = function Reporter(runner) {
  // Mocha adds the config's `spec` to the files that it is given.
  const isChosen = ({ file }) => process.argv.includes(file);
  runner.suite.suites = runner.suite.suites.filter(isChosen);
  runner.suite.tests = runner.suite.tests.filter(isChosen);

  const record = (status) => (test, error) => {
    const failed = (test.type === "hook" && test.ctx?.currentTest) || test;
    result(failed.file ?? failed.parent?.file, failed.titlePath(), status, chain(error), failed.duration);
  };
  runner.on("pass", record("passed"));
  runner.on("fail", record("failed"));
  runner.on("pending", record("skipped"));
  runner.on("end", finish);
};
