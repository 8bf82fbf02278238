// Starts a program of a package that only Yarn's map can find. Arguments: who depends on it, package, program.
const { readFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");

const [manifest, name, program] = process.argv.slice(2);
const folder = Module.findPnpApi(manifest).resolveToUnqualified(name, manifest);
const { bin } = JSON.parse(readFileSync(join(folder, "package.json")));
process.argv.splice(1, 4, join(folder, bin[program] ?? bin));
Module.runMain();
