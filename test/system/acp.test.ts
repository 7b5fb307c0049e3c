// acpx is a client of ACP that runs from a shell.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { call, setUp } from "../support/cli.mjs";
import { until } from "../support/mcp.mjs";
import { onNode24 } from "../support/programs.mjs";

function acpxFor(it) {
	const [node, acpx] = onNode24("acpx");
	const agent = it
		.argv(["--mode", "acp", "--tool-approval", "ask"])
		.map((word) => JSON.stringify(word))
		.join(" ");
	return (...args) =>
		new Promise((resolve) =>
			execFile(
				node,
				[acpx, "--agent", agent, "--ttl", "20", ...args],
				{ cwd: it.cwd, env: it.env },
				(_error, stdout, stderr) => resolve(stdout + stderr),
			).stdin.end(),
		);
}

test("acpx allows an edit, refuses one, cancels a command, and goes on in the same session", async () => {
	const edit = (oldText, newText) => call("edit", { path: "a.txt", oldText, newText });
	const script = [
		edit("two", "2"),
		{ text: "Changed." },
		edit("one", "1"),
		{ text: "Left." },
		call("bash", { command: "touch begun; sleep 600; touch late" }),
		{ text: "Still here." },
	];
	const it = await setUp(script, { files: { "a.txt": "one\ntwo\n" } });
	const acpx = acpxFor(it);
	await acpx("sessions", "new");
	onTestFinished(() => acpx("sessions", "close"));

	const allowed = await acpx("--approve-all", "--format", "json", "prompt", "change it");
	expect(allowed).toMatch(/session\/request_permission.*"type":"diff"[\s\S]*"stopReason":"end_turn"/);
	expect(await acpx("--deny-all", "prompt", "and the other")).toContain("Left.");
	expect([it.read("a.txt"), it.sent().at(-1)]).toEqual(["one\n2\n", "The user refused this call."]);

	const running = acpx("--approve-all", "--format", "json", "prompt", "wait");
	await until(() => existsSync(it.path("begun")));
	await acpx("cancel");
	expect(await running).toContain('"stopReason":"cancelled"');
	expect(await acpx("prompt", "there?")).toContain("Still here.");
	expect([it.sent().includes("change it"), existsSync(it.path("late"))]).toEqual([true, false]);
});
