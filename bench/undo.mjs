// How much longer the first change of a prompt waits because of undo, in a repository of 50,000 files.
//
//   npm run build && node bench/undo.mjs [files]
//
// A scripted model takes one second to reply. The wait runs from its reply to the next request. Each prompt is
// a new process, which has to load the index from disk: the slower case.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createWorkspace } from "../test/support/launch.mjs";
import { startScriptedModel } from "../test/support/scripted-model.mjs";

const FILES = Number(process.argv[2] ?? 50_000);
const PROMPTS = 7;
const CALLS = {
	bash: (n) => ({ name: "bash", args: { command: `echo ${n} > changed.txt` } }),
	write: (n) => ({ name: "write", args: { path: "changed.txt", content: `${n}` } }),
};

let call;
let times;
const model = await startScriptedModel(async ({ messages }) => {
	if (messages.at(-1).resultFor) {
		times.next = performance.now();
		return { text: "Done." };
	}
	await sleep(1000);
	times.replied = performance.now();
	return { calls: [call] };
});
const workspace = createWorkspace([process.execPath, join(import.meta.dirname, "../dist/cli.js")], model);
for (let i = 0; i < FILES; i++) {
	const folder = join(workspace.cwd, `package${Math.floor(i / 1000)}`, `folder${Math.floor(i / 20)}`);
	if (i % 20 === 0) mkdirSync(folder, { recursive: true });
	writeFileSync(join(folder, `file${i}.ts`), `export const value${i} = ${i};\n`.repeat(70));
}
writeFileSync(join(workspace.cwd, ".gitignore"), "node_modules/\ndist/\ncoverage/\n*.log\n*.tmp\n.env\n/build\n");
execFileSync(
	"sh",
	["-c", "git init -q && git add . && git -c gc.auto=0 -c user.name=b -c user.email=b@b commit -qm all"],
	{ cwd: workspace.cwd, env: workspace.env },
);
await sleep(2000);

let count = 0;
async function prompt(tool, isOn) {
	writeFileSync(
		join(workspace.agentDir, "settings.json"),
		JSON.stringify({ extensions: isOn ? [] : ["-builtin:undo"] }),
	);
	call = CALLS[tool](count++);
	times = {};
	const { code, stderr } = await workspace.run(["-p", "Change it."]);
	if (code || stderr) throw new Error(`Exit status ${code}: ${stderr}`);
	return { wait: times.next - times.replied, exit: performance.now() - times.next };
}

const median = (runs, key) => Math.round(runs.map((run) => run[key]).sort((a, b) => a - b)[runs.length >> 1]);
console.log(`First prompt, bash: waits ${Math.round((await prompt("bash", true)).wait)} ms`);
const table = {};
for (const tool of Object.keys(CALLS)) {
	const [on, off] = [[], []];
	for (let i = 0; i < PROMPTS; i++) {
		on.push(await prompt(tool, true));
		off.push(await prompt(tool, false));
	}
	table[tool] = {
		"wait, undo off": median(off, "wait"),
		"wait, on": median(on, "wait"),
		"to exit, off": median(off, "exit"),
		"to exit, on": median(on, "exit"),
	};
}
console.table(table);
await model.close();
workspace.remove();
