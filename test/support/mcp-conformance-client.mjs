// What the MCP conformance suite starts as "the client": the built command, with a scripted model that calls each
// tool once, and a user who signs in when told to and accepts each form as it comes.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { createWorkspace } from "./launch.mjs";
import { startScriptedModel } from "./scripted-model.mjs";

const REINS = [process.env.REINS_NODE, join(import.meta.dirname, "../../dist/cli.js")];
const SIGN_INS = 2;

const { client_id: clientId, client_secret: clientSecret } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
// The suite compares this address, and nothing fetches it.
const clientMetadataUrl = "https://conformance-test.local/client-metadata.json";
const server = { url: process.argv.at(-1), exposure: "direct", oauth: { clientId, clientSecret, clientMetadataUrl } };

const model = await startScriptedModel(({ body, messages }) => {
	const calls = body.tools
		.filter((tool) => tool.function.name.startsWith("mcp__"))
		.map(({ function: { name, parameters } }) => ({
			name,
			args: Object.fromEntries((parameters.required ?? []).map((key) => [key, 2])),
		}));
	return calls.length && !messages.at(-1).resultFor ? { calls } : { text: "done" };
});
const { agentDir, cwd, env, start, remove } = createWorkspace(REINS, model);
writeFileSync(join(agentDir, "mcp.json"), JSON.stringify({ mcpServers: { suite: server } }));

async function work() {
	const child = start(["--mode", "rpc"], { stdin: "pipe" });
	const send = (record) => child.stdin.write(`${JSON.stringify(record)}\n`);
	send({ type: "prompt", message: "go" });
	for await (const line of createInterface({ input: child.stdout })) {
		const { type, id, method, options } = JSON.parse(line);
		if (type === "agent_settled") child.stdin.end();
		if (["confirm", "select", "input"].includes(method))
			send({ type: "extension_ui_response", id, confirmed: true, value: options?.at(-1) ?? "" });
	}
	return (await child.done).stdout;
}

async function signIn() {
	const child = spawn(REINS[0], [REINS[1], "mcp", "login", "suite"], {
		cwd,
		env,
		stdio: ["ignore", "inherit", "pipe"],
	});
	const closed = once(child, "close");
	for await (const line of createInterface({ input: child.stderr })) {
		if (line.startsWith("http://localhost:")) await fetch(line);
		else console.error(line);
	}
	return (await closed)[0] === 0;
}

let said = await work();
for (let round = 0; round < SIGN_INS && said.includes("reins mcp login") && (await signIn()); round++)
	said = await work();
await model.close();
remove();
