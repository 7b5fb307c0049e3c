import { type ExtensionAPI, isToolCallEventType } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
	pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\nNever force a push.` }));
	pi.on("tool_call", async (event, ctx) => {
		if (!isToolCallEventType("bash", event) || !/git push.*--force/.test(event.input.command)) return;
		if (!(await ctx.ui.confirm("Force the push?", event.input.command))) return { block: true, reason: "Not allowed." };
	});
}
