// Against servers that are built on the official SDK.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { setUpMcp, until, use } from "../support/mcp.mjs";
import { PROGRAMS_DIR, requireProgram } from "../support/programs.mjs";

// The server would listen on every interface, and does not say which port it was given.
const ON_LOOPBACK = `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function (port) {
	return listen.call(this, Number(port), "127.0.0.1", () => process.send(this.address().port));
};`;

async function serveEverything(port = 0) {
	const args = [
		"--import",
		`data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`,
		requireProgram("mcp-server-everything"),
		"streamableHttp",
	];
	const child = spawn(process.execPath, args, {
		env: { PORT: String(port) },
		stdio: ["ignore", "ignore", "ignore", "ipc"],
	});
	const closed = once(child, "close");
	const stop = () => child.kill("SIGKILL") && closed;
	onTestFinished(stop);
	const [given] = await once(child, "message");
	return { port: given, url: `http://127.0.0.1:${given}/mcp`, stop };
}

describe.for(["stdio", "http"])("server-everything over %s", (transport) => {
	async function start(answers = []) {
		const reach =
			transport === "http"
				? { url: (await serveEverything()).url }
				: { command: process.execPath, args: [requireProgram("mcp-server-everything")] };
		const it = await setUpMcp({ all: reach });
		const user = it.user([], answers);
		await user.connected("all");
		// It adds these two once it knows that we have roots and forms.
		await until(async () => /get-roots-list.*trigger-elicitation-request/.test(await user.notice("/mcp all")));
		return { it, user };
	}

	test("tools: text, structure, images, links, roots, progress and cancellation", async () => {
		const { it, user } = await start();
		expect(await user.use("mcp__all__get_sum", { a: 2, b: 3 })).toContain("is 5");
		expect(it.declared()).toContain("mcp__all__echo");
		expect(JSON.parse(await user.use("mcp__all__get_structured_content", { location: "Chicago" }))).toHaveProperty(
			"humidity",
		);
		await user.use("mcp__all__get_tiny_image");
		expect(it.model.requests.at(-1).raw).toContain("data:image/png;base64,");
		expect(await user.use("mcp__all__get_resource_links", { count: 1 })).toMatch(/\[Resource demo:.*read_mcp_resource/);
		expect(await user.use("mcp__all__get_roots_list")).toContain(`file://${it.cwd}`);
		expect(await user.use("mcp_search", { query: "add two numbers" })).toMatch(/^mcp__all__get_sum\n/);

		const progress = () =>
			user.events
				.filter(({ type }) => type === "tool_execution_update")
				.map(({ partialResult }) => partialResult.content[0].text);
		await user.send("prompt", {
			message: use("mcp__all__trigger_long_running_operation", { duration: 600, steps: 3000 }),
		});
		await until(() => progress().length >= 2);
		await user.send("abort");
		expect(progress().slice(0, 2)).toEqual(["1 of 3000", "2 of 3000"]);
		expect(await user.use("mcp__all__echo", { message: "still here" })).toBe("Echo: still here");
	});

	test("resources, prompts and forms", async () => {
		const typed = ["", "Ada", /Yes/, "", "not a mail", "ada@example.com"];
		const { it, user } = await start([true, ...typed, "", "", "", "", /no answer/, "", /no answer/, "", /no answer/]);
		expect(await user.use("list_mcp_resources")).toMatch(
			/demo:\/\/resource\/static\/document\/features.md[\s\S]*text\/\{resourceId\}/,
		);
		expect(await user.use("read_mcp_resource", { server: "all", uri: "demo://resource/dynamic/text/3" })).toContain(
			"Resource 3",
		);
		expect(await user.use("read_mcp_resource", { server: "all", uri: "demo://resource/dynamic/blob/3" })).toMatch(
			/saved as/,
		);
		expect(await user.use("read_mcp_resource", { server: "all", uri: "demo://none" })).toContain("not found");

		for (const [command, text] of [
			["/mcp__all__args_prompt Paris state=Texas", "Paris, Texas"],
			["/mcp__all__resource_prompt Text 2", "Resource 2:"],
		]) {
			await user.send("prompt", { message: command });
			await until(async () => it.sent().join().includes(text) && !(await user.send("get_state")).isStreaming);
		}

		const filled = await user.use("mcp__all__trigger_elicitation_request");
		expect(filled).toMatch(/"action": "accept"[\s\S]*"name": "Ada"[\s\S]*"check": true[\s\S]*"ada@example.com"/);
		expect(user.dialogs.filter(({ title }) => title.includes("The answer "))).toHaveLength(2);
	});
});

test("a server over HTTP that is restarted is connected to again", async () => {
	const first = await serveEverything();
	const it = await setUpMcp({ all: { url: first.url, exposure: "direct" } });
	const user = it.user();
	const echo = () => user.use("mcp__all__echo", { message: "hi" });
	expect(await echo()).toBe("Echo: hi");
	await first.stop();
	await serveEverything(first.port);
	expect(await echo()).toBe("Echo: hi");
});

test.for([
	["reject", "auto"],
	["serve", "2026-07-28"],
])("the stateless protocol, with a server that would %s the older one", async ([legacy, protocol]) => {
	const sdk = (path) =>
		JSON.stringify(createRequire(join(PROGRAMS_DIR, "protocols", "x")).resolve(`@modelcontextprotocol/server${path}`));
	const script = `const { McpServer } = require(${sdk("")});
	require(${sdk("/stdio")}).serveStdio(({ era }) => {
		const server = new McpServer({ name: "new", version: "1" });
		const answer = () => ({ content: [{ type: "text", text: era }] });
		server.registerTool("grow", {}, () => server.registerTool("grown", {}, answer) && answer());
		return server;
	}, { legacy: "${legacy}" });`;
	const it = await setUpMcp({ a: { command: process.execPath, args: ["-e", script], protocol, exposure: "direct" } });
	const user = it.user();
	expect(await user.use("mcp__a__grow")).toBe("modern");
	await until(async () => (await user.notice("/mcp a")).includes("grown"));
	expect(await user.use("mcp_call", { tool: "mcp__a__grown" })).toBe("modern");
});
