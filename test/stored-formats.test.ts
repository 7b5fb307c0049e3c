// What Reins 0.1.0 stored must stay whole in every later version. The fixtures are never regenerated.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { RpcClient } from "../dist/lib/index.js";
import { call, REINS, setUp } from "./support/cli.mjs";
import { serveHttp } from "./support/mcp-server.mjs";
import { resultsIn } from "./support/user.mjs";

const FIXTURE = join(import.meta.dirname, "fixtures/format-1");
const WRITTEN_IN = "/tmp/format-1";
const SESSION = "01a2b18f-fd3c-77e9-8a49-9b2854abf735";
const SSH_SESSION = "01a2b18f-fa7e-7be1-bfb7-1c1c14a77a46";

const filesIn = (folder) =>
	fs
		.readdirSync(folder, { recursive: true })
		.filter((name) => !fs.lstatSync(join(folder, name)).isDirectory())
		.sort();
const stored = (name) => fs.readFileSync(join(FIXTURE, name), "utf8");
const linesOf = (text) => text.trim().split("\n").map(JSON.parse);

/** It takes only the token that it gives for the stored refresh token, whether or not the stored one has expired. */
async function startMcpServer() {
	const [{ tokens }] = Object.values(JSON.parse(stored("config/reins/mcp-auth.json")));
	const server = await serveHttp({
		intercept({ url, headers }, response, { body }) {
			if (url === "/token" && new URLSearchParams(body).get("refresh_token") === tokens.refresh_token)
				return response
					.writeHead(200, { "content-type": "application/json" })
					.end('{"access_token":"renewed-token","token_type":"Bearer"}');
			return headers.authorization !== "Bearer renewed-token" && response.writeHead(401).end();
		},
	});
	onTestFinished(server.close);
	return server;
}

/** Copies the fixture to a scratch folder. Only its own path and the addresses of its servers are replaced. */
async function restore(script) {
	const it = await setUp(script);
	const mcp = await startMcpServer();
	const root = dirname(it.cwd);
	const moved = (text) => text.replaceAll(WRITTEN_IN, root);
	for (const name of filesIn(FIXTURE)) {
		const from = join(FIXTURE, name);
		const to = join(root, name.replace(WRITTEN_IN.replaceAll("/", "-"), root.replaceAll("/", "-")));
		fs.mkdirSync(dirname(to), { recursive: true });
		if (fs.lstatSync(from).isSymbolicLink()) {
			fs.symlinkSync(fs.readlinkSync(from), to);
			continue;
		}
		const { origin } = new URL(name.endsWith("models.json") ? it.model.url : mcp.url);
		const isJson = /\.jsonl?$/.test(name) && !name.startsWith("project");
		fs.writeFileSync(to, isJson ? moved(stored(name)).replace(/http:\/\/127\.0\.0\.1:\d+/g, origin) : stored(name));
		// Git keeps only whether a file can be run.
		fs.chmodSync(to, name.startsWith("project") ? (name.endsWith(".sh") ? 0o755 : 0o644) : 0o600);
	}
	Object.assign(it.env, { REINS_AGENT_DIR: "", XDG_CONFIG_HOME: `${root}/config`, XDG_DATA_HOME: `${root}/data` });
	function open(...args) {
		const client = new RpcClient({ command: REINS, args, cwd: it.cwd, env: it.env });
		onTestFinished(() => client.close());
		return client;
	}
	return { ...it, moved, open };
}

test("the fixtures are as they were written", () => {
	const hash = createHash("sha256");
	for (const name of filesIn(FIXTURE)) if (name !== "README.md") hash.update(`${name}\0${stored(name)}\0`);
	expect(hash.digest("hex")).toBe("a255ff59cf2c1d769c290b079a0b83b3ec07448c1e59b22ef48ddb7ac6369dca");
});

test("the session opens with every entry, its context, model, name, label, totals and queue", async () => {
	const it = await restore();
	const client = it.open("--session", SESSION);
	const written = filesIn(FIXTURE).find((name) => name.includes(SESSION));
	const [, ...entries] = linesOf(it.moved(stored(written)));
	expect(await client.send("get_entries")).toEqual({ entries, leafId: entries.at(-1).id });
	expect((await client.send("get_messages")).messages).toEqual(JSON.parse(it.moved(stored("context.json"))));
	expect(await client.send("get_state")).toMatchObject({
		sessionId: SESSION,
		sessionName: "Tidy the notes",
		model: { provider: "local", id: "second" },
		thinkingLevel: "high",
		pendingMessageCount: 1,
	});
	expect(await client.send("get_session_stats")).toMatchObject({ toolCalls: 18, tokens: { total: 45_102 } });
	const flat = (nodes) => nodes.flatMap((node) => [node, ...flat(node.children)]);
	const nodes = flat((await client.send("get_tree")).tree);
	expect(nodes.filter(({ label }) => label)).toMatchObject([{ label: "french", entry: { type: "branch_summary" } }]);
	expect(nodes.filter(({ children }) => !children.length)).toHaveLength(3);
	expect([await client.close(), client.stderr]).toEqual([0, ""]);
});

test("the session goes on with its queued input, context and tools, and its file is only added to", async () => {
	const it = await restore();
	const file = join(
		it.root,
		"data",
		filesIn(join(it.root, "data")).find((name) => name.includes(SESSION)),
	);
	const before = it.read(file);
	expect(await it.bare(["--session", SESSION, "-p"])).toEqual({ code: 0, stdout: "done\n", stderr: "" });
	const [{ body, messages, tools }] = it.model.requests;
	const sent = messages.map(({ text }) => text).join("\n");
	const context = JSON.parse(it.moved(stored("context.json")));
	const texts = context.flatMap(({ summary, output, content = summary ?? output }) =>
		typeof content === "string" ? content : content.flatMap(({ text }) => text ?? []),
	);
	let position = 0;
	for (const text of [...texts, "Then count the lines."]) {
		expect(sent.slice(position)).toContain(text);
		position = sent.indexOf(text, position) + text.length;
	}
	expect(sent).not.toMatch(/Un, deux|Add a draft|Never mind|It has notes and a library/);
	const blocks = body.messages.flatMap(({ content }) => content);
	const ofType = (list, type) => list.filter((block) => block?.type === type);
	const kept = context.flatMap(({ content }) => content);
	expect(ofType(blocks, "thinking")).toEqual([{ type: "thinking", thinking: "It is one pixel.", signature: "c2ln" }]);
	expect(ofType(blocks, "image")).toMatchObject([{ source: { data: ofType(kept, "image")[0].data } }]);
	expect(ofType(blocks, "tool_use")).toMatchObject(
		ofType(kept, "toolCall").map(({ id, name, arguments: input }) => ({ id, name, input })),
	);
	expect(tools).toEqual(expect.arrayContaining(["todo", "ls", "task", "mcp__notes__echo"]));
	expect(it.read(file).slice(0, before.length)).toBe(before);
});

test("a session over SSH still knows its host", async () => {
	const it = await restore();
	expect(await it.bare(["--session", SSH_SESSION, "-p", "Go on."])).toMatchObject({
		code: 2,
		stderr: expect.stringContaining(it.moved(`--ssh "reins-test-host:${WRITTEN_IN}/remote"`)),
	});
});

test("the stored key and tokens are sent", async () => {
	const it = await restore([{ text: "done" }, call("mcp__notes__echo", { text: "hi" }), { text: "done" }]);
	expect((await it.bare(["--model", "local/first", "-p", "Hello."])).code).toBe(0);
	expect(it.model.requests[0].headers["x-api-key"]).toBe("stored-api-key");
	expect((await it.bare(["--model", "company/signed-in", "-p", "Hello."])).code).toBe(0);
	expect(Object.values(it.model.requests[1].headers).join()).toContain("stored-access-token");
	expect(resultsIn(it)).toEqual(['echo {"text":"hi"}']);
});

test("the settings, the saved approval rules and the answer on trust apply", async () => {
	const commands = ['echo "$GREETING"', "chmod 755 run.sh", "echo x > made.txt", "chmod 700 run.sh", "rm -rf lib"];
	const it = await restore([...commands.map((command) => call("bash", { command })), { text: "done" }]);
	expect(await it.bare(["-p", "Go."])).toEqual({ code: 0, stdout: "done\n", stderr: "" });
	expect(resultsIn(it)).toEqual([
		"from-the-project\n",
		expect.stringContaining("No output"),
		expect.stringContaining("No output"),
		expect.stringContaining("needs approval"),
		expect.stringContaining("bash(rm -rf *)"),
	]);
	expect(await it.open().send("get_state")).toMatchObject({
		model: { provider: "local", id: "third" },
		thinkingLevel: "low",
		steeringMode: "all",
	});
});

test("/redo and /undo restore the files from the checkpoints", async () => {
	const it = await restore();
	const run = async (command) => expect((await it.bare(["--session", SESSION, "-p", command])).code).toBe(0);
	await run("/redo --yes");
	expect(it.read("draft.txt")).toBe("a draft\n");
	await run("/undo --yes");
	await run("/undo --yes");
	expect(fs.readdirSync(it.cwd).sort()).toEqual([".reins", "lib", "notes.txt", "old.txt", "run.sh"]);
	expect([it.read("notes.txt"), it.read("old.txt")]).toEqual(["one\ntwo\n", "to be removed\n"]);
	expect(fs.statSync(it.path("run.sh")).mode & 0o777).toBe(0o644);
});
