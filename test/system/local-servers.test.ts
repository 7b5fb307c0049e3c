import { afterAll, beforeAll, expect, test } from "vitest";
import { startLlamaServer } from "../support/llama-server.mjs";
import { ask, runtimeWith } from "../support/model-runtime.mjs";

let server;
beforeAll(async () => {
	server = await startLlamaServer({ contextSize: 2304 });
});
afterAll(() => server?.close());

const runtime = () => runtimeWith({ localServers: { "llama.cpp": server.url } });
const saying = (content) => [{ role: "user", content, timestamp: 0 }];

test("a real llama-server is found with no configuration, and answers", async () => {
	const models = await runtime();
	expect(await models.defaultModel()).toMatchObject({
		provider: "llama.cpp",
		id: "tiny",
		contextWindow: 2304,
		input: ["text"],
	});
	expect(models.diagnostics).toMatchObject([{ message: expect.stringContaining("2304 tokens") }]);
	const reply = await ask(models, "llama.cpp/tiny", saying("hi"), { maxTokens: 4 });
	expect(reply.errorMessage).toBeUndefined();
	expect(reply.usage.output).toBeGreaterThan(0);
});

test("the context size is the one at which the server refuses a prompt", async () => {
	const models = await runtime();
	expect((await models.resolveModel("tiny")).warning).toMatch(/2304 tokens.*--ctx-size/);
	const reply = await ask(models, "tiny", saying("x y ".repeat(3000)));
	expect(reply).toMatchObject({ errorKind: "overflow", errorMessage: expect.stringContaining("2304") });
});

test("another name for its one model gets that model's context", async () => {
	expect((await (await runtime()).resolveModel("llama.cpp/other")).model).toMatchObject({
		id: "other",
		contextWindow: 2304,
	});
});
