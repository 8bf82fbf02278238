// A reporter for Vitest.
import { createRequire } from "node:module";

const { chain, finish, inGivenOrder, result } = createRequire(import.meta.url)("./record.cjs");
const STATUS = { pass: "passed", fail: "failed" };

function errorsOf(task) {
  const error = task.result?.errors?.[0];
  const errors = chain(error);
  if (error?.diff) errors[0].message += `\n${error.diff}`;
  if (/^(expect|Snapshot) ?\W/.test(error?.message)) errors[0].code = "ERR_ASSERTION";
  return errors;
}

export default class Reporter {
  reported = new Set();
  isComplete = true;

  onInit({ config: { sequence } }) {
    sequence.sequencer = class extends sequence.sequencer {
      sort = async (files) => inGivenOrder(files, (file) => file.moduleId ?? file[1]);
    };
  }

  // Vitest 3 and later
  onTestModuleEnd(module) {
    this.report(module.task);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  onFinished(files = []) {
    files.forEach((file) => this.report(file));
    if (this.isComplete) finish();
  }

  report(file) {
    if (this.reported.has(file.id)) return;
    this.reported.add(file.id);
    const visit = (task, titles) => {
      const state = task.result?.state;
      if (task.type === "test" && task.mode === "run" && (!state || state === "run")) {
        this.isComplete = false; // its worker died
      } else if (task.type === "test" || task.result?.errors?.length) {
        result(file.filepath, titles, STATUS[state] ?? "skipped", errorsOf(task), task.result?.duration);
      }
      task.tasks?.forEach((child) => visit(child, [...titles, child.name]));
    };
    visit(file, []);
  }
}
