import { StringEnum } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { Type } from "typebox";

export default function (pi: ExtensionAPI) {
	const notes: string[] = [];
	pi.registerTool({
		name: "note",
		label: "Note",
		description: "Keep a note, or list those that are kept.",
		parameters: Type.Object({ action: StringEnum(["add", "list"] as const), text: Type.Optional(Type.String()) }),
		async execute(_id, { action, text }) {
			if (action === "add" && text) notes.push(text);
			return { content: [{ type: "text", text: notes.join("\n") }], details: { count: notes.length } };
		},
		renderCall: ({ action }, theme) => new Text(theme.fg("toolTitle", `note ${action}`), 0, 0),
	});
}
