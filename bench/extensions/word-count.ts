import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { defineTool, type ExtensionAPI, formatSize, truncateHead } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const wordCount = defineTool({
	name: "word_count",
	label: "Word count",
	description: "Count the words on each line of a file.",
	parameters: Type.Object({ path: Type.String() }),
	async execute(_id, { path }, _signal, _onUpdate, ctx) {
		const text = await readFile(resolve(ctx.cwd, path), "utf8");
		const counts = text.split("\n").map((line) => line.match(/\S+/g)?.length ?? 0);
		const report = `${formatSize(text.length)}\n${truncateHead(counts.join("\n")).content}`;
		return { content: [{ type: "text", text: report }], details: {} };
	},
});

export default function (pi: ExtensionAPI) {
	pi.registerTool(wordCount);
}
