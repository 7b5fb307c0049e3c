// The overhead of a batch: scripted tasks of two turns and a check, on this machine and on Temporal.
//
//   node bench/batch.mjs [--tasks 1000] [--jobs 4] [--only local|temporal]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createWorkspace } from "../test/support/launch.mjs";
import { startScriptedModel } from "../test/support/scripted-model.mjs";
import { startTemporal } from "../test/support/temporal.mjs";

const text = (fallback) => ({ type: "string", default: fallback });
const { values } = parseArgs({ options: { tasks: text("1000"), jobs: text("4"), only: text("local,temporal") } });
const cli = join(import.meta.dirname, "../dist/cli.js");
const write = { calls: [{ name: "write", args: { path: "made.txt", content: "made\n" } }] };
const model = await startScriptedModel(({ messages }) => (messages.at(-1).resultFor ? { text: "done" } : write), {
	keepBodies: false,
});
const { root, cwd, env, remove } = createWorkspace([], model);
const git = (...args) =>
	execFileSync("git", ["-c", "user.name=b", "-c", "user.email=b@example.com", ...args], { cwd, env });
const start = (...args) =>
	spawn(process.execPath, [cli, ...args, "--jobs", values.jobs], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });

for (let index = 0; index < 20; index++) writeFileSync(join(cwd, `file${index}.txt`), "a line\n".repeat(100));
for (const args of [
	["init", "-q"],
	["add", "."],
	["commit", "-qm", "Start"],
	["init", "-q", "--bare", "../state.git"],
])
	git(...args);
const count = Number(values.tasks);
const tasks = Array.from({ length: count }, (_, id) =>
	JSON.stringify({ id, prompt: "make it", check: "test -s made.txt" }),
);
writeFileSync(join(root, "tasks.jsonl"), tasks.join("\n"));

async function measure(name, ...args) {
	const startedAt = performance.now();
	const batch = start("batch", "../tasks.jsonl", "--out", `../${name}`, ...args);
	batch.stderr.resume();
	const [status] = await once(batch, "close");
	const seconds = (performance.now() - startedAt) / 1000;
	const results = readFileSync(join(root, name, "results.jsonl"), "utf8")
		.trim()
		.split("\n")
		.map((line) => JSON.parse(line));
	const passed = new Set(results.filter((result) => result.passed).map(({ id }) => id)).size;
	if (status !== 0 || passed !== count || results.length !== count)
		throw new Error(`${name}: ${passed} of ${count} passed, status ${status}`);
	console.log(`${name}: ${count} tasks in ${seconds.toFixed(1)} s, ${((1000 * seconds) / count).toFixed(0)} ms a task`);
}

try {
	if (values.only.includes("local")) await measure("local");
	if (values.only.includes("temporal")) {
		const temporal = await startTemporal();
		const worker = start("worker", "--temporal", temporal.address, "--dir", "../worker");
		try {
			await once(worker.stderr, "data");
			worker.stderr.resume();
			await measure("temporal", "--temporal", temporal.address, "--state", "../state.git");
			const [{ execution, historyLength }] = JSON.parse(await temporal.cli("workflow", "list", "-o", "json")).sort(
				(a, b) => b.historyLength - a.historyLength,
			);
			console.log(`The longest history of ${execution.workflowId.slice(0, 11)} has ${historyLength} events.`);
		} finally {
			worker.kill("SIGKILL");
			await temporal.close();
		}
	}
} finally {
	await model.close();
	remove();
}
