// The built command with MCP servers, and a scripted model that calls the tool that each prompt names.
import { existsSync, readFileSync } from "node:fs";
import { vi } from "vitest";
import { call, setUp } from "./cli.mjs";
import { resultsIn, userOf } from "./user.mjs";

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 25 });
/** The prompt that makes the model call a tool. */
export const use = (name, args = {}) => `use ${name} ${JSON.stringify(args)}`;

export function obeying({ messages }) {
	const latest = messages.slice(messages.findLastIndex(({ role, resultFor }) => role === "assistant" || resultFor) + 1);
	const [, name, args] = latest.map(({ text }) => /^use (\S+) (.*)$/m.exec(text)).findLast(Boolean) ?? [];
	return name ? call(name, JSON.parse(args)) : { text: "done" };
}

/** `servers` may be a function of the workspace. */
export async function setUpMcp(servers, options) {
	const it = await setUp(obeying, options);
	const configure = (mcpServers) => it.write("../agent/mcp.json", { mcpServers });
	if (servers) configure(typeof servers === "function" ? servers(it) : servers);
	return Object.assign(it, {
		configure,
		/** The MCP tools of a request, by default the last. */
		declared: (index = -1) =>
			it.model.requests
				.at(index)
				.body.tools.map((tool) => tool.function.name)
				.filter((name) => name.includes("mcp")),
		journal: (name = "journal") =>
			existsSync(it.path(name)) ? readFileSync(it.path(name), "utf8").trim().split("\n").map(JSON.parse) : [],
		user(args, answers) {
			const user = userOf(it, args, answers);
			async function notice(command) {
				await user.send("prompt", { message: command });
				return user.notices().at(-1);
			}
			return Object.assign(user, {
				notice,
				connected: (name) => until(async () => (await notice(`/mcp ${name}`)).startsWith(`${name}: connected`)),
				/** Resolves with the text of the result. */
				async use(name, toolArgs) {
					await user.say(use(name, toolArgs));
					return resultsIn(it).at(-1);
				},
			});
		},
	});
}
