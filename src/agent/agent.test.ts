import { expect, test } from "vitest";
import { calling, gate, scriptedModel, scriptedStream, toolOf, wordsOf } from "../../test/support/harness.mjs";
import { Agent } from "./index.ts";

function setUp(script, { tools = [], ...options } = {}) {
	const stream = scriptedStream(script);
	const agent = new Agent({ initialState: { model: scriptedModel(), tools }, stream, ...options });
	return { agent, requests: stream.requests, said: () => agent.state.messages.map(wordsOf) };
}

test("keeps the transcript from prompt to prompt, and shows what is under way", async () => {
	const look = () => `${agent.state.isStreaming} ${[...agent.state.pendingToolCalls]}`;
	const { agent, requests } = setUp([calling("t"), "one", "two"], { tools: [toolOf("t", look)] });
	await agent.prompt("a");
	await agent.prompt("b");
	expect(requests[2].messages.map(wordsOf)).toEqual(["a", "", "true call_0_0", "one", "b"]);
	expect(agent.state).toMatchObject({ isStreaming: false, streamingMessage: undefined, pendingToolCalls: new Set() });
});

test("refuses a second prompt, and waitForIdle waits from the first event on", async () => {
	const reply = gate();
	const { agent, said } = setUp(() => reply);
	let idle;
	agent.subscribe(({ type }) => {
		if (type === "agent_start") idle = agent.waitForIdle().then(said);
	});
	agent.prompt("a");
	await expect(agent.prompt("b")).rejects.toThrow(/steer/);
	reply.open("done");
	expect(await idle).toEqual(["a", "done"]);
});

test.each([
	["one-at-a-time", ["go", "r", "s1", "r", "s2", "r", "f1", "r", "f2", "r"]],
	["all", ["go", "r", "s1", "s2", "r", "f1", "f2", "r"]],
])("drains its queues %s", async (mode, expected) => {
	const { agent, said } = setUp(["r"], { steeringMode: mode, followUpMode: mode });
	const run = agent.prompt("go");
	for (const text of ["f1", "f2"]) agent.followUp(text);
	for (const text of ["s1", "s2"]) agent.steer(text);
	expect(agent.hasQueuedMessages()).toBe(true);
	await run;
	expect(said()).toEqual(expected);
	expect(agent.hasQueuedMessages()).toBe(false);
});

test("continue goes on after a failure or with queued input, and otherwise says that it cannot", async () => {
	const { agent, said } = setUp([{ error: "transient" }, "one", "two"]);
	await agent.prompt("a");
	expect(agent.state.errorMessage).toBe("transient");
	await agent.continue();
	expect(agent.state.errorMessage).toBeUndefined();
	await expect(agent.continue()).rejects.toThrow(/nothing to continue/);
	agent.followUp("b");
	await agent.continue();
	expect(said()).toEqual(["a", "", "one", "b", "two"]);
});

test("a listener may abort and wait for the end; what had arrived and what is queued both stay", async () => {
	const { agent } = setUp([{ text: "half", hang: true }]);
	agent.subscribe(({ type }) => type === "message_update" && (agent.abort() ?? agent.waitForIdle()));
	agent.followUp("later");
	await agent.prompt("a");
	expect(agent.state.messages.at(-1)).toMatchObject({ stopReason: "aborted", content: [{ text: "half" }] });
	expect(agent.hasQueuedMessages()).toBe(true);
});

test("a role of the application's own stays in the transcript, and is not sent", async () => {
	const { agent, requests } = setUp(["ok"]);
	agent.state.messages.push({ role: "note", content: "private" });
	await agent.prompt("a");
	expect(requests[0].text).toBe("a");
	expect(agent.state.messages).toHaveLength(3);
});
