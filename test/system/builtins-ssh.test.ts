// With --ssh, each built-in feature works on the host or says that it cannot.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { call, setUp } from "../support/cli.mjs";
import { folderWith } from "../support/envs.ts";
import { startSshd } from "../support/sshd.mjs";
import { obedient, resultsIn } from "../support/user.mjs";

let sshd;
beforeAll(async () => {
	sshd = await startSshd();
});
afterAll(() => sshd?.stop());

async function remote(script, settings = {}) {
	const it = await setUp(script, { settings });
	const folder = folderWith({ ".env": "secret" });
	it.env.PATH = `${sshd.binDir}:${it.env.PATH}`;
	return { it, folder, run: (...args) => it.run(["--ssh", `${sshd.host}:${folder}`, ...args]) };
}

test("undo, the sandbox and language servers say that they cannot work there", async () => {
	const { it, run } = await remote(obedient, { languageServers: { x: { command: "x", extensions: [".py"] } } });
	expect((await run("-p", "touch a")).stderr).toContain("Language servers are off");
	expect(await run("-c", "-p", "/undo --yes")).toMatchObject({
		code: 1,
		stderr: expect.stringContaining("another machine"),
	});
	expect(await run("--sandbox", "-p", "touch b")).toMatchObject({
		code: 2,
		stderr: expect.stringContaining("another machine"),
	});
	expect([readdirSync(it.cwd), existsSync(`${it.agentDir}/checkpoints`)]).toEqual([[], false]);
});

test("approvals, jobs, sub-agents and the check work on the host", async () => {
	const steps = [
		call("read", { path: ".env" }),
		call("task", { prompt: "touch child" }),
		call("task", { prompt: "touch never", worktree: true }),
		call("bash", { command: "sleep 1.5; echo $$ > pid; sleep 600", background: true }),
		call("bash", { command: "until [ -s pid ]; do sleep 0.1; done" }),
		{ text: "done" },
	];
	const script = (request) =>
		request.messages[0].text.includes("You are a sub-agent") ? obedient(request) : steps.shift();
	const { it, folder, run } = await remote(script, { subagents: { enabled: true } });
	expect((await run("--check", "touch checked", "-p", "go")).code).toBe(0);
	expect(resultsIn(it).slice(0, 3)).toEqual([
		expect.stringContaining("secrets"),
		"done",
		expect.stringContaining("another machine"),
	]);
	expect([readdirSync(folder).sort(), readdirSync(it.cwd)]).toEqual([[".env", "checked", "child", "pid"], []]);
	await vi.waitFor(
		() => expect(() => process.kill(Number(readFileSync(`${folder}/pid`, "utf8")), 0)).toThrow(),
		30_000,
	);
});
