// Compiled, never run. Each marked line must be an error, and no other.
import { Agent, type AgentMessage, defineTool } from "reins/agent";
import type { Model } from "reins/ai";
import {
	AgentHarness,
	type AgentHarnessEventResultMap,
	createReadTool,
	type HarnessTool,
	MemoryExecutionEnv,
} from "reins/harness";
import { Type } from "typebox";

declare const model: Model;
const harness = new AgentHarness({ model, tools: [createReadTool(new MemoryExecutionEnv())] });

harness.on("tool_call", ({ toolName }) => ({ block: toolName === "bash", reason: "no" }));
harness.on("tool_call", () => {});
harness.on("context", async ({ messages }) => ({ messages: messages.slice(1) }));
harness.on("settled", ({ outcome }) => outcome satisfies "completed" | "aborted" | "error");
({ cancel: true }) satisfies AgentHarnessEventResultMap["session_before_tree"];

// @ts-expect-error: there is no such hook.
harness.on("tool_cal", () => {});
// @ts-expect-error: a field of the wrong type.
harness.on("tool_call", () => ({ block: "yes" }));
// @ts-expect-error: the result of another hook.
harness.on("tool_call", () => ({ cancel: true }));
// @ts-expect-error: the same, from an async handler.
harness.on("session_before_compact", async () => ({ block: true }));
// @ts-expect-error: the messages go in a field.
harness.on("context", ({ messages }) => messages);
// @ts-expect-error: a field of another hook's event.
harness.on("context", ({ toolName }) => void toolName);
// @ts-expect-error: a hook that only notifies has no result type.
export type NoResult = AgentHarnessEventResultMap["settled"];

declare module "reins/agent" {
	interface CustomAgentMessages {
		note: { role: "note"; text: string; timestamp: number };
	}
}
const note: AgentMessage = { role: "note", text: "mine", timestamp: 0 };
// @ts-expect-error: a role that nobody has declared.
export const unknownRole: AgentMessage = { role: "memo", text: "", timestamp: 0 };

const double = defineTool({
	name: "double",
	description: "Doubles a number.",
	parameters: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
	async execute(_id, args) {
		// @ts-expect-error: the schema has no such argument.
		args.m;
		return { content: [{ type: "text", text: (args.n * 2).toFixed() }] };
	},
});
new Agent({ initialState: { model, tools: [double], messages: [note] } });

const parameters = Type.Object({ text: Type.String() });
const shout: HarnessTool<typeof parameters, { mark: string }> = {
	name: "shout",
	description: "Shouts.",
	parameters,
	execute: async (_id, { text }, _signal, _onUpdate, { mark }) => ({
		content: [{ type: "text", text: text.toUpperCase() + mark }],
	}),
};
harness.setTools([double, shout]);
