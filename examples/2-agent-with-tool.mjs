// An Agent with a tool of its own. Its transcript lives in memory.
import { Agent, defineTool } from "reins/agent";
import { textOf } from "reins/ai";
import { exitIfFailed, model, streamOptions } from "./model.mjs";

const multiply = defineTool({
	name: "multiply",
	description: "Multiplies two numbers.",
	parameters: { type: "object", properties: { a: { type: "number" }, b: { type: "number" } }, required: ["a", "b"] },
	execute: async (_id, { a, b }) => ({ content: [{ type: "text", text: String(a * b) }] }),
});

const agent = new Agent({ initialState: { model, tools: [multiply] }, streamOptions });
agent.subscribe((event) => {
	if (event.type === "tool_execution_end") console.log(`${event.toolName} gave ${textOf(event.result.content)}`);
});

await agent.prompt("What is 1234 times 5678?");
exitIfFailed(agent.state);
console.log(textOf(agent.state.messages.at(-1).content));
