// `reins import pi` where there is a terminal to ask in.
import { existsSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { REINS } from "../support/cli.mjs";
import { echo, setUpTerminal } from "../support/interactive.mjs";
import { KEYS } from "../support/terminal.mjs";

/** Pi has the only model. */
async function setUp() {
	const w = await setUpTerminal(echo, { files: { "../.pi/agent/prompts/p.md": "From Pi." } });
	delete w.env.PI_CODING_AGENT_DIR;
	renameSync(w.path("../agent/models.json"), w.path("../.pi/agent/models.json"));
	return { ...w, isCopied: () => existsSync(w.path("../agent/prompts/p.md")) };
}

test("the command asks after the plan", async () => {
	const w = await setUp();
	for (const [answer, said] of [
		["\r", "Nothing was copied."],
		["y\r", "Copied."],
	]) {
		const terminal = await w.open([], { argv: [...REINS, "import", "pi"], ready: "Prompts: p.md Copy these?" });
		terminal.press(answer);
		await terminal.see(`${said} status 0`);
		expect(w.isCopied()).toBe(said === "Copied.");
	}
});

test("a first run offers it, and then works with Pi's model", async () => {
	const w = await setUp();
	const offered = async () => {
		const terminal = await w.open([], { argv: REINS, ready: "Copy your setup from Pi" });
		await terminal.until(() => terminal.shows("Providers: local") && terminal.shows("enter choose"));
		return terminal;
	};
	const declined = await offered();
	declined.press(KEYS.escape);
	await declined.see("Welcome to Reins");
	expect(w.isCopied()).toBe(false);

	const terminal = await offered();
	terminal.press("y", KEYS.enter);
	await terminal.see("% of 200k");
	terminal.submit("/p");
	await terminal.see("Heard: From Pi.");
});
