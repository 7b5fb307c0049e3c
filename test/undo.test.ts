import { existsSync, rmSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { call, setUp } from "./support/cli.mjs";
import { obedient, userOf } from "./support/user.mjs";

const prompts = async (user) => (await user.send("get_messages")).messages.filter(({ role }) => role === "user").length;

test("/undo lists its plan in one dialog and takes back files and conversation; /redo reverses it", async () => {
	const it = await setUp(obedient, { files: { "a.txt": "one\n", "gone.txt": "x", ".gitignore": "*.log" } });
	const user = userOf(it);
	await user.say("echo two > a.txt");
	await user.say("echo three > a.txt; rm gone.txt; mkdir d; echo new > d/n; echo x > x.log");
	await user.say("/diff");
	expect(user.notices().at(-1)).toContain("--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-two\n+three");
	await user.say("/diff session");
	expect(user.notices().at(-1)).toContain("-one\n+three");

	user.answers.push(false, true);
	await user.say("/undo");
	expect([it.read("a.txt"), await prompts(user)]).toEqual(["three\n", 2]);
	await user.say("/undo");
	expect(user.dialogs).toHaveLength(2);
	expect(user.dialogs[1].message).toMatch(
		/restore a.txt\n {2}delete {2}d\/\n {2}delete {2}d\/n\n {2}create {2}gone.txt\n[\s\S]*x.log \(ignored\)/,
	);
	expect([it.read("a.txt"), it.read("gone.txt"), existsSync(it.path("d")), await prompts(user)]).toEqual([
		"two\n",
		"x",
		false,
		1,
	]);

	for (const [command, content, count] of [
		["/undo", "one\n", 0],
		["/redo", "two\n", 1],
		["/redo", "three\n", 2],
		["/undo", "two\n", 1],
	]) {
		user.answers.push(true);
		await user.say(command);
		expect([it.read("a.txt"), await prompts(user)], command).toEqual([content, count]);
	}
	await user.say("true");
	await user.say("/redo");
	expect(user.notices().at(-1)).toBe("There is nothing to redo.");
});

test("a file that the user has changed since is asked about", async () => {
	const it = await setUp(obedient, { files: { a: "1", b: "1", c: "1" } });
	const user = userOf(it, [], [true, false, true]);
	await user.say("echo 2 | tee a b c");
	for (const name of ["a", "b"]) it.write(name, "mine");
	await user.say("/undo");
	expect(user.dialogs.map(({ title }) => title)).toEqual(["Undo the last prompt?", "Overwrite a?", "Overwrite b?"]);
	expect(["a", "b", "c"].map(it.read)).toEqual(["mine", "1", "1"]);
});

test("it works after a restart, and in print mode only with --yes", async () => {
	const it = await setUp([call("edit", { path: "a", oldText: "1", newText: "2" }), { text: "done" }], {
		files: { a: "1" },
	});
	await it.run(["-p", "change it"]);
	expect(await it.run(["-c", "-p", "/undo"])).toMatchObject({
		code: 1,
		stderr: expect.stringMatching(/restore a\n[\s\S]*--yes/),
	});
	expect(it.read("a")).toBe("2");
	expect([(await it.run(["-c", "-p", "/undo --yes"])).code, it.read("a")]).toEqual([0, "1"]);
	expect([(await it.run(["-c", "-p", "/redo --yes"])).code, it.read("a")]).toEqual([0, "2"]);
	rmSync(`${it.agentDir}/checkpoints`, { recursive: true });
	expect((await it.run(["-c", "-p", "/undo"])).stderr).toContain("pruned");
});

test("the changes of a run that was killed can be undone", async () => {
	const it = await setUp([call("bash", { command: "echo 2 > a" }), { stallAfter: 0 }], { files: { a: "1" } });
	const child = it.start(["-p", "change it"]);
	await vi.waitFor(() => expect(it.model.requests).toHaveLength(2), 30_000);
	child.kill("SIGKILL");
	await child.done;
	await it.run(["-c", "-p", "/undo --yes"]);
	expect(it.read("a")).toBe("1");
});

test("the changes of a command that was aborted can be undone", async () => {
	const it = await setUp(obedient, { files: { a: "1" } });
	const user = userOf(it, [], [true]);
	await user.send("prompt", { message: "echo 2 > a; sleep 600" });
	await vi.waitFor(() => expect(it.read("a")).toBe("2\n"), 30_000);
	await expect(user.say("/undo")).rejects.toThrow("still working");
	await user.send("abort");
	await user.say("/undo");
	expect([it.read("a"), user.dialogs.length]).toEqual(["1", 1]);
});

test("a move in the tree offers to restore the files, backwards and across branches", async () => {
	const extension = `export default (api) => api.registerCommand("go", { handler: (id, ctx) => ctx.navigateTree(id) });`;
	const it = await setUp(obedient, { files: { "../go.js": extension } });
	const user = userOf(it, ["-e", "../go.js"], [true, true]);
	const leafAfter = async (text) => (await user.say(text)) && (await user.send("get_entries")).leafId;
	const first = await leafAfter("echo 1 > a");
	const second = await leafAfter("echo 2 > a; touch b");
	await user.say(`/go ${first}`);
	expect([it.read("a"), existsSync(it.path("b"))]).toEqual(["1\n", false]);
	await user.say("echo 3 > a; touch c");
	await user.say(`/go ${second}`);
	expect([it.read("a"), ...["b", "c"].map((name) => existsSync(it.path(name)))]).toEqual(["2\n", true, false]);
});

test("a store that cannot be written is a warning, and switched off there is no store", async () => {
	const it = await setUp(obedient, { files: { "../agent/checkpoints": "a file" } });
	const { code, stderr } = await it.run(["-p", "echo 1 > a"]);
	expect([code, it.read("a"), stderr.match(/No checkpoint could be saved/g)?.length]).toEqual([0, "1\n", 1]);
	const off = await setUp(obedient, { settings: { extensions: ["-builtin:undo"] } });
	await off.run(["-p", "touch a"]);
	expect(existsSync(`${off.agentDir}/checkpoints`)).toBe(false);
});
