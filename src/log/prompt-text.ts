// A prompt holds what the user typed and, in `<file>` tags, what was attached.
import { textOf } from "../ai/messages.ts";

const ATTACHMENT = /(?:^|\n\n)<file name=("(?:[^"\\\n]|\\.)*")>(\n.*?\n)??<\/file>(?=\n\n|$)/gs;
const TITLE_LENGTH = 300;

export function splitAttachments(text: string): { typed: string; files: { path: string; lines: number }[] } {
	const files: { path: string; lines: number }[] = [];
	const typed = text.replace(ATTACHMENT, (_, name: string, content = "") => {
		files.push({ path: name.slice(1, -1).replace(/\\(.)/g, "$1"), lines: Math.max(0, content.split("\n").length - 2) });
		return "";
	});
	return { typed: typed.replace(/^\n+/, ""), files };
}

/** What stands for a prompt in a list: the start of what was typed, or else the names of its files. */
export function promptTitle(content: Parameters<typeof textOf>[0]): string {
	const { typed, files } = splitAttachments(textOf(content));
	return (typed || files.map(({ path }) => path).join(", ")).slice(0, TITLE_LENGTH).toWellFormed();
}
