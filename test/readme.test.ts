// What the README tells a newcomer to run.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { demoScript } from "../demo/script.mjs";
import { call, setUp } from "./support/cli.mjs";

const inProject = (path) => join(import.meta.dirname, "..", path);
const running = (path) => ({ command: [process.execPath, inProject(path)] });

test("the demo fixes a test that failed, and says that its model is scripted", async () => {
	const w = await setUp([], running("demo/run.mjs"));
	const { code, stdout, stderr } = await w.bare([]);
	expect([code, stderr]).toEqual([0, ""]);
	expect(stdout).toMatch(
		/is scripted.*the tests fail\..*✖.*· edit.*Fixed.*outside Reins: the tests pass.*saved in \S+\.jsonl.*your own code/s,
	);
});

test("the demo takes the user's own model", async () => {
	const w = await setUp(demoScript, running("demo/run.mjs"));
	expect(await w.bare(["--model", "local/scripted"])).toMatchObject({
		code: 0,
		stdout: expect.stringContaining("the tests pass"),
	});
	expect(w.sent(0).at(-1)).toBe("fix the failing test");
});

test("the SDK example is the README's, is short, and runs", async () => {
	const source = readFileSync(inProject("examples/5-sdk.mjs"), "utf8");
	expect(readFileSync(inProject("README.md"), "utf8")).toContain(source);
	expect(source.split("\n").length).toBeLessThan(15);
	const extension = 'import { VERSION } from "reins"; export default () => console.log(typeof VERSION);';
	const w = await setUp([call("bash", { command: "ls" }), { text: "A sample." }], {
		...running("examples/5-sdk.mjs"),
		files: { "../agent/extensions/own.ts": extension },
	});
	expect(await w.bare([])).toEqual({ code: 0, stdout: "string\n[bash]\nA sample.\n", stderr: "" });
});
