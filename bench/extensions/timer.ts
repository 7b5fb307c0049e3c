import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Key, truncateToWidth } from "@earendil-works/pi-tui";
import { Type } from "typebox";

export default function (pi: ExtensionAPI) {
	let startedAt = Date.now();
	const elapsed = () => `${Math.round((Date.now() - startedAt) / 1000)} s`;
	pi.on("turn_end", (_event, ctx) => ctx.ui.setStatus("timer", truncateToWidth(elapsed(), 12)));
	pi.registerShortcut(Key.ctrlAlt("t"), { handler: (ctx) => ctx.ui.notify(elapsed()) });
	pi.registerTool({
		name: "timer",
		label: "Timer",
		description: "Say how long the work has taken.",
		parameters: Type.Object({ reset: Type.Optional(Type.Boolean()) }),
		async execute(_id, { reset }) {
			const text = elapsed();
			if (reset) startedAt = Date.now();
			return { content: [{ type: "text", text }], details: {} };
		},
	});
}
