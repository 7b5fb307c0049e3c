// `reins web` in a workspace, and a client of its API that keeps a view as the page does.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createParser } from "eventsource-parser";

/** `nextAddress()` gives the address that has not been used yet. */
export async function startWeb({ argv, cwd, env }, args = []) {
	const [node, cli, ...common] = argv([]);
	const child = spawn(node, [cli, "web", "--port", "0", ...common, ...args], { cwd, env });
	const output = { stdout: "", stderr: "" };
	for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
	const ended = once(child, "close");
	let used = 0;
	async function address(index) {
		for (;;) {
			const found = output.stdout.match(/^http.*(?=\n)/gm)?.[index];
			if (found) return found;
			await Promise.race([once(child.stdout, "data"), ended]);
			if (child.exitCode !== null) throw new Error(output.stderr);
		}
	}
	return {
		child,
		output,
		origin: new URL(await address(0)).origin,
		nextAddress: () => address(used++),
		stop: (signal = "SIGTERM") => (child.kill(signal) ? ended : undefined),
	};
}

export async function signIn({ origin, nextAddress }) {
	const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
	const token = (await nextAddress()).split("#token=")[1];
	const { credential } = await (await fetch(`${origin}/api/login`, { method: "POST", headers: bearer(token) })).json();
	const headers = bearer(credential);
	const api = (path, init) => fetch(`${origin}/api/sessions${path}`, { headers, ...init });
	return {
		token,
		headers,
		api,
		list: async (query = "") => (await (await api(`?q=${encodeURIComponent(query)}`)).json()).sessions,
		send: async (id, command) =>
			(await api(`/${id}/commands`, { method: "POST", body: JSON.stringify(command) })).json(),
		/** Resolves once it is connected, with the function that ends it. */
		async follow(id, onChange) {
			const closer = new AbortController();
			const { body } = await api(`/${id}/events`, { signal: closer.signal });
			const parser = createParser({ onEvent: ({ data }) => onChange(JSON.parse(data)) });
			const reading = new WritableStream({ write: (text) => parser.feed(text) });
			body
				.pipeThrough(new TextDecoderStream())
				.pipeTo(reading)
				.catch(() => {});
			return () => closer.abort();
		},
	};
}

/** Writes a session named "long" of this many messages: prompts, calls, results, and answers in Markdown. */
export function writeLongSession({ sessionDir, cwd }, count) {
	const timestamp = new Date().toISOString();
	const reply = (block, stopReason) => {
		const usage = { input: 1200, output: 85, cost: { total: 0.01 } };
		return { role: "assistant", content: [block], provider: "local", model: "scripted", usage, stopReason };
	};
	const answer = (n) => `Answer ${n}. ${"Some **words** of it. ".repeat(20)}\n\n~~~js\nconst part = ${n};\n~~~`;
	const output = [{ type: "text", text: "compiled one file\n".repeat(6) }];
	const messages = Array.from({ length: count / 4 }, (_, n) => [
		{ role: "user", content: `Question ${n}` },
		reply({ type: "toolCall", id: `c${n}`, name: "bash", arguments: { command: `make part${n}` } }, "toolUse"),
		{ role: "toolResult", toolCallId: `c${n}`, toolName: "bash", content: output, isError: false },
		reply({ type: "text", text: answer(n) }, "stop"),
	]).flat();
	const entries = messages.map((message, n) => ({
		type: "message",
		id: `e${n}`,
		parentId: n ? `e${n - 1}` : null,
		timestamp,
		message,
	}));
	const records = [{ type: "session", version: 3, id: "long", timestamp, cwd }, ...entries];
	writeFileSync(join(sessionDir, "long.jsonl"), records.map((record) => `${JSON.stringify(record)}\n`).join(""));
}
