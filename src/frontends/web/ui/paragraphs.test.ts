import fc from "fast-check";
import { expect, test } from "vitest";
import { Paragraphs } from "./paragraphs.ts";

const PIECES = [
	"# One\n\n",
	"````md\n```\n\ncode\n```\n\n````\n\n",
	"- item\n\n  more\n\n",
	"```not``` a fence\n\n",
	"End\n",
];

test("growing Markdown is cut between blocks, never in a fence or a list item, however it arrives", () => {
	const text = PIECES.join("");
	fc.assert(
		fc.property(fc.array(fc.nat(text.length)), (ends) => {
			const paragraphs = new Paragraphs();
			for (const end of ends.sort((a, b) => a - b))
				expect(paragraphs.of(text.slice(0, end)).join("")).toBe(text.slice(0, end));
			expect(paragraphs.of(text)).toEqual(PIECES);
		}),
		{ seed: 1 },
	);
});
