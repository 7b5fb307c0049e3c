import { describe, expect, test, vi } from "vitest";
import { calling, toolOf } from "../../test/support/harness.mjs";
import { setUp, setUpOverHttp } from "../../test/support/harness-setup.ts";

const note = (content) => ({ role: "custom", customType: "note", content, display: true, timestamp: 1 });
const blocks = (text) => [{ type: "text", text }];

test("before_agent_start: messages add up, and a system prompt is passed along and lasts one run", async () => {
	const { harness, requests } = setUp([calling("t"), "done"], { systemPrompt: "base", tools: [toolOf("t")] });
	const stops = [
		harness.on("before_agent_start", (e) => ({
			messages: [note(`on ${e.prompt}`)],
			systemPrompt: `${e.systemPrompt}+1`,
		})),
		harness.on("before_agent_start", (e) => ({ systemPrompt: `${e.systemPrompt}+2` })),
		harness.on("before_agent_start", async () => ({ messages: [note("more")] })),
	];
	await harness.prompt("go");
	for (const stop of stops) stop();
	await harness.prompt("again");
	expect(requests[0].text).toBe("go\non go\nmore");
	expect(requests.map(({ systemPrompt }) => systemPrompt)).toEqual(["base+1+2", "base+1+2", "base"]);
});

test("context: each handler sees the messages of the one before, and the log does not change", async () => {
	const { harness, requests, transcript } = setUp(["done"]);
	harness.on("context", ({ messages }) => {
		messages[0].content = "changed in place";
	});
	harness.on("context", ({ messages }) => ({ messages: [...messages, note("one")] }));
	harness.on("context", ({ messages }) => ({ messages: [...messages, note("two")] }));
	harness.on("context", () => undefined);
	await harness.prompt("go");
	expect(requests[0].text).toBe("changed in place\none\ntwo");
	expect(transcript()).toEqual(["user: go", "assistant: done"]);
});

test("the provider hooks patch the options, replace the body, and see the response", async () => {
	const { harness, requests, eventsOf } = await setUpOverHttp([{ text: "done" }]);
	harness.on("before_provider_request", () => ({ streamOptions: { temperature: 0.25, headers: { "x-a": "1" } } }));
	harness.on("before_provider_request", ({ streamOptions }) => ({
		streamOptions: { headers: { "x-b": `${streamOptions.temperature}` } },
	}));
	harness.on("before_provider_payload", ({ payload }) => ({ payload: { ...payload, seed: 1 } }));
	harness.on("before_provider_payload", ({ payload }) => ({ payload: { ...payload, seed: payload.seed + 1 } }));
	await harness.prompt("go");
	expect(requests[0]).toMatchObject({ headers: { "x-a": "1", "x-b": "0.25" }, body: { temperature: 0.25, seed: 2 } });
	expect(eventsOf("after_provider_response")).toMatchObject([{ status: 200 }]);
	expect(harness.getStreamOptions().temperature).toBeUndefined();
});

describe("tool_call", () => {
	const withTool = (run) => setUp([calling(["t", { path: "a" }]), "done"], { tools: [toolOf("t", run)] });

	test("a block is final", async () => {
		const never = vi.fn(() => ({ block: false }));
		const { harness, transcript } = withTool(never);
		harness.on("tool_call", ({ input }) => ({ block: true, reason: `not ${input.path}` }));
		harness.on("tool_call", never);
		await harness.prompt("go");
		expect([transcript()[2], never.mock.calls]).toEqual(["toolResult: not a", []]);
	});

	test("a handler that throws blocks the call", async () => {
		const execute = vi.fn();
		const { harness, transcript } = withTool(execute);
		harness.on("tool_call", () => Promise.reject(new Error("no policy")));
		await harness.prompt("go");
		expect([transcript()[2], execute.mock.calls]).toEqual([expect.stringMatching(/blocked.*no policy/), []]);
	});

	test("a change to the input reaches the tool, and not the log", async () => {
		const { harness, transcript, requests } = withTool(({ path }) => path);
		harness.on("tool_call", ({ input }) => void Object.assign(input, { path: "b" }));
		await harness.prompt("go");
		expect([transcript()[2], requests[1].messages[1].content[0].arguments]).toEqual(["toolResult: b", { path: "a" }]);
	});
});

test("tool_result: the last value that is not undefined wins, field by field", async () => {
	const { harness, requests, entriesOf } = setUp([calling("t")], { tools: [toolOf("t")] });
	const usage = { input: 5 };
	harness.on("tool_result", ({ content }) => ({ content: blocks(`${content[0].text}!`), details: 1, isError: true }));
	harness.on("tool_result", ({ details }) => ({ details: details + 1, content: undefined, usage }));
	harness.on("tool_result", () => ({ terminate: true }));
	await harness.prompt("go");
	expect(entriesOf("message").at(-1).message).toMatchObject({
		content: blocks("t ran!"),
		details: 2,
		isError: true,
		usage,
	});
	expect([requests.length, harness.canResume()]).toEqual([1, false]);
});

test("message_end: a reply is replaced before it is logged, and other messages through an edit", async () => {
	const { harness, requests, entriesOf, transcript } = setUp(["done"]);
	harness.on("message_end", ({ message }) => ({ message: { ...message, content: blocks(`new ${message.role}`) } }));
	await harness.prompt("go");
	expect([requests[0].text, transcript()[1]]).toEqual(["new user", "assistant: new assistant"]);
	expect(entriesOf("context_edit")).toHaveLength(1);
});

test.each(["turn_saved", "before_settle"])(
	"%s: entries add up, and continue asks for one more request",
	async (name) => {
		const { harness, requests, eventsOf } = setUp(["one", "two"]);
		const entries = (content) => [{ type: "custom_message", customType: "note", content, display: false }];
		harness.on(name, () => (requests.length === 1 ? { entries: entries("a"), continue: true } : undefined));
		harness.on(name, () => (requests.length === 1 ? { entries: entries("b") } : undefined));
		await harness.prompt("go");
		expect(requests.map(({ text }) => text)).toEqual(["go", "go\none\na\nb"]);
		expect(eventsOf("settled")).toHaveLength(1);
	},
);

test("a handler or listener that throws causes a warning, and harms neither the run nor the others", async () => {
	const { harness, eventsOf, once } = setUp(["done"]);
	const heard = [];
	harness.on("context", () => JSON.parse("{"));
	harness.on("settled", () => Promise.reject(new Error("late")));
	harness.on("settled", ({ outcome }) => heard.push(outcome));
	harness.on("warning", () => JSON.parse("{"));
	once("turn_start", () => JSON.parse("{"));
	await harness.prompt("go");
	expect(heard).toEqual(["completed"]);
	const names = eventsOf("warning").map(({ message }) => message.match(/of (\w+) failed/)[1]);
	expect(names).toEqual(["turn_start", "context", "settled"]);
});

test("each hook that only notifies reaches `on`", async () => {
	const { harness, entriesOf, once } = await setUpOverHttp([{ status: 503 }, { text: "ok" }]);
	const unheard = new Set(
		`after_provider_response session_compact session_tree retry_scheduled retry_attempt_start retry_finished model_update
		thinking_level_update resources_update tools_update queue_update save_point abort settled`.split(/\s+/),
	);
	for (const name of unheard) harness.on(name, () => unheard.delete(name));
	harness.setModel(harness.getModel());
	harness.setThinkingLevel("low");
	harness.setResources({});
	harness.setTools([]);
	harness.followUp("more");
	await harness.prompt("go");
	await harness.compact();
	await harness.navigateTree(entriesOf("message")[0].id);
	once("turn_start", () => harness.abort());
	await harness.prompt("stop");
	expect([...unheard]).toEqual([]);
});
