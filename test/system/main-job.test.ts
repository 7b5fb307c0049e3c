// The built command with real programs around it.
import { afterAll, beforeAll, expect, test } from "vitest";
import { call, setUp } from "../support/cli.mjs";
import { startLlamaServer } from "../support/llama-server.mjs";
import { requireProgram } from "../support/programs.mjs";

let server;
beforeAll(async () => {
	server = await startLlamaServer();
});
afterAll(() => server?.close());

test.each(["openai-completions", "openai-responses", "anthropic-messages"])(
	"the tool loop runs on llama-server over %s",
	async (api) => {
		const w = await setUp();
		const models = [{ id: "tiny", contextWindow: 32768, maxTokens: 200, samplingParams: { temperature: 0 } }];
		w.write("../agent/models.json", {
			providers: { real: { api, baseUrl: `${server.url}/v1`, apiKey: "none", models } },
		});
		expect(await w.bare(["-p", "Write hello.txt."])).toEqual({
			code: 0,
			stdout: "Done: wrote hello.txt.\n",
			stderr: "",
		});
		expect(w.read("hello.txt")).toBe("hello\n");
		expect(await w.bare(["-c", "-p", "Again."])).toMatchObject({ code: 0, stdout: "Done: wrote hello.txt.\n" });
	},
);

test("with no model configured, a local server is found, but not with --offline", async () => {
	const localServers = { "llama.cpp": server.url, ollama: false, lmstudio: false, vllm: false };
	const w = await setUp([], { settings: { localServers }, files: { "../agent/models.json": {} } });
	delete w.env.REINS_OFFLINE;
	expect((await w.bare(["--list-models"])).stdout).toMatch(/\nllama\.cpp +tiny +32\.8K/);
	expect((await w.bare(["-p", "Write hello.txt."])).code).toBe(0);
	expect((await w.bare(["--offline", "-p", "Write hello.txt."])).code).toBe(2);
});

test("on a terminal, stderr shows each tool call, and nothing from the model steers the terminal", async () => {
	const w = await setUp([call("bash", { command: "exit 3 # \x1b]0;title\x07" }), { text: "\x1b[2Jplain" }]);
	const line = w.argv(["-p", "go"]).join(" ");
	const { stdout } = await w.run([], {
		prefix: ["bash", "-c", `${requireProgram("script")} -qec '${line}' /dev/null`, "--"],
	});
	expect(stdout.replaceAll("\r", "")).toBe("· bash exit 3 #\n  bash failed: [Exit code 3.]\nplain\n");
});
