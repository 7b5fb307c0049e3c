import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setUp } from "./support/cli.mjs";

const PI = "../home/.pi/agent";
const command = (name) => `export default (pi: any) => pi.registerCommand("${name}", { handler() {} });`;

/** Every file below a folder, with its content and time. */
const snapshot = (folder) =>
	fs
		.readdirSync(folder, { recursive: true })
		.sort()
		.map((name) => {
			const stats = fs.lstatSync(join(folder, name));
			return [name, stats.isFile() && [stats.mtimeMs, fs.readFileSync(join(folder, name), "utf8")]];
		});

/** Pi's folder has the only model. Reins uses the XDG folders. */
async function setUpPi(files = {}) {
	const w = await setUp([{ text: "done" }]);
	for (const name of ["REINS_AGENT_DIR", "PI_CODING_AGENT_DIR"]) delete w.env[name];
	const all = { "models.json": w.read("../agent/models.json"), ...files };
	for (const [name, content] of Object.entries(all)) w.write(`${PI}/${name}`, content);
	const ours = (name) => w.path(`../home/.config/reins/${name}`);
	return {
		...w,
		ours,
		json: (name) => JSON.parse(w.read(ours(name))),
		import: (...args) => w.bare(["import", "pi", ...args]),
	};
}

test("it shows the plan, copies a whole setup that then works, changes nothing of Pi's, and can be run again", async () => {
	const w = await setUpPi({
		"settings.json": `\uFEFF{\r\n// mine\r\n"defaultProvider": "local", "defaultModel": "scripted", "tuiMode": "regular", "outputPad": 99,
			"extensions": ["../../more.ts", "~/.pi/agent/extensions/own.ts"], "packages": [{ "source": "../../kit", "prompts": [] }],}`,
		"auth.json": {
			openai: { type: "api_key", key: "key-of-openai" },
			anthropic: { type: "api_key", key: "sk-ant-oat01-token" },
			"openai-codex": { type: "oauth", access: "token", refresh: "token", expires: 1 },
		},
		"mcp-auth.json": { server: { access: "token" } },
		"AGENTS.md": "Be brief.",
		"extensions/own.ts": command("own"),
		"skills/s/SKILL.md": "---\nname: s\ndescription: Does s\n---\nBody.",
		"prompts/p.md": "Text.",
		"themes/night.json": { name: "night", colors: {} },
		"../../more.ts": command("more"),
		"../../linked.ts": command("linked"),
		"../../kit/extensions/kit.ts": command("kit"),
	});
	fs.symlinkSync("../../../linked.ts", w.path(`${PI}/extensions/linked.ts`));
	await w.bare([
		"--agent-dir",
		w.path("../agent"),
		"--session-dir",
		w.path(`${PI}/sessions/--${w.cwd.slice(1).replaceAll("/", "-")}--`),
		"-p",
		"the old question",
	]);
	const before = snapshot(w.path(PI));

	const plan = await w.import();
	expect(plan.stdout).toMatch(
		/To copy:\n {2}Settings: defaultProvider, .*Credentials: openai\n.*Sessions: 1\nLeft out:.*add --yes/s,
	);
	for (const part of [
		"tuiMode (no effect",
		"outputPad (Reins does not take",
		"anthropic, openai-codex (a sign-in",
		"mcp-auth.json",
	])
		expect(plan.stdout).toContain(part);
	expect([plan.stdout.includes("key-of-openai"), fs.existsSync(w.ours(""))]).toEqual([false, false]);

	expect(await w.import("--yes")).toMatchObject({ code: 0, stderr: "" });
	expect([w.json("auth.json"), fs.statSync(w.ours("auth.json")).mode & 0o777]).toEqual([
		{ openai: { type: "api_key", key: "key-of-openai" } },
		0o600,
	]);
	const copied = snapshot(w.ours(""));
	expect(JSON.stringify(copied)).not.toContain("token");
	expect((await w.import("--yes")).stdout).toMatch(/^From .*\nHere already:(?!.*differ).*There is nothing to copy/s);
	expect(snapshot(w.ours(""))).toEqual(copied);

	const { stdout, stderr } = await w.bare(["--mode", "rpc", "--no-session"], { input: '{"type":"get_commands"}\n' });
	const { commands } = JSON.parse(stdout.trim().split("\n").at(-1)).data;
	const added = commands.filter(({ sourceInfo }) => sourceInfo.source !== "builtin").map(({ name }) => name);
	expect([added.sort(), stderr]).toEqual([["kit", "linked", "more", "own", "p", "skill:s"], ""]);
	expect(await w.bare(["--continue", "-p", "and now"])).toMatchObject({ code: 0, stderr: "" });
	expect(w.sent()).toEqual([expect.stringContaining("Be brief."), "the old question", "done", "and now"]);
	expect(snapshot(w.path(PI))).toEqual(before);
});

test("what the user has in Reins stays, and is named", async () => {
	const w = await setUpPi({
		"settings.json": {
			defaultProvider: "local",
			defaultModel: "scripted",
			theme: "light",
			quietStartup: true,
			packages: ["npm:a@2", "npm:b"],
		},
		"auth.json": { openai: { type: "api_key", key: "theirs" } },
		"prompts/p.md": "Theirs.",
	});
	w.write(w.ours("settings.json"), { defaultModel: "other", theme: "dark", packages: ["npm:a@1"] });
	w.write(w.ours("auth.json"), { openai: { type: "api_key", key: "mine" } });
	w.write(w.ours("prompts/p.md"), "Mine.");
	expect((await w.import("-y")).stdout).toContain(
		"stay as they are:\n  Settings: defaultProvider, defaultModel, theme\n  Packages: npm:a\n  Credentials: openai\n  Prompts: p.md\n",
	);
	expect([w.json("settings.json"), w.json("auth.json").openai.key, w.read(w.ours("prompts/p.md"))]).toEqual([
		{ defaultModel: "other", theme: "dark", quietStartup: true, packages: ["npm:a@1", "npm:b"] },
		"mine",
		"Mine.",
	]);
});

test("a broken file is left out with its line, and nothing is written through a link into Pi's folder", async () => {
	const w = await setUpPi({
		"models.json": "{\n oops",
		"settings.json": { skills: ["more"] },
		"prompts/p.md": "Text.",
		"skills/s.md": "Text.",
	});
	fs.mkdirSync(w.ours(""), { recursive: true });
	fs.symlinkSync(w.path(`${PI}/settings.json`), w.ours("settings.json"));
	fs.symlinkSync(w.path(`${PI}/prompts`), w.ours("skills"));
	const before = snapshot(w.path(PI));
	expect((await w.import("-y")).stdout).toMatch(
		/Prompts: p\.md.*models\.json:2: not valid JSON.*leads into Pi's folder/s,
	);
	expect([snapshot(w.path(PI)), w.read(w.ours("prompts/p.md"))]).toEqual([before, "Text."]);
});

test("wrong usage says what to do", async () => {
	const w = await setUpPi();
	for (const [args, advice] of [
		[["import"], "reins import pi"],
		[["import", "pi", "--from", "nowhere"], "name it with --from"],
		[["import", "pi", "--agent-dir", w.path(PI)], "nothing to copy"],
	])
		expect(await w.bare(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(advice) });
});
