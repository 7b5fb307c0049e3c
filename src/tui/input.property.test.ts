import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { checkProperty, cutAt, cuts, textOf } from "../../test/support/fuzz.mjs";
import { Editor, Input, parseKey, visibleWidth } from "./index.ts";
import { InputDecoder } from "./input-decoder.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A terminal's chunks never end inside a character, but may end anywhere else. */
function decode(text, places, pauseMs, ...later) {
	const events = [];
	const decoder = new InputDecoder((data) => events.push(data));
	for (const piece of cutAt([...text], places)) {
		decoder.push(piece.join(""));
		vi.advanceTimersByTime(pauseMs);
	}
	for (const chunk of [...later, undefined]) {
		vi.advanceTimersByTime(10_000);
		if (chunk) decoder.push(chunk);
	}
	return events;
}

const KEYS = [
	...["a", "[", "é", "😀", "\t", "\x03", "\x7f", "\x1bb", "\x1b\x7f", "\x1b[A", "\x1b\x1b[A", "\x1b[1;5C", "\x1bOP"],
	...["\x1b[3~", "\x1b[[A", "\x1b[97;5u", "\x1b[27;2;13~", "\x1b[<35;10;20M", "\x1b[M !!", "\x1b[?62;22c"],
	...["\x1b]11;rgb:00/00/00\x07", "\x1bP>|tmux\x1b\\", "\x1b_Gi=1;OK\x1b\\", "\x1b[200~x\r\x1b[Ay\x1b[201~"],
];
const SCRAPS = [
	..."\x1b\x1b\x1b[[]OP_M;:~u019a \r\n\t\0\x07\x7f\x9b\x15\x17\x19\x1f\\漢😀\u0301",
	"\x1b[",
	"\x1b[200~",
	"\x1b[201~",
];
const noise = textOf(
	[...SCRAPS, ...KEYS, "\x1b[D", "\x1b[B", "\x1b[155u", "\x1b[55357u", "\x1b[97:27;2u", "1114112"],
	30,
);

test("keys, reports and pastes come out whole, wherever the chunks are cut", async () => {
	const property = fc.property(fc.array(fc.constantFrom(...KEYS)), cuts, fc.nat(20), (keys, places, pauseMs) => {
		expect(decode(keys.join(""), places, pauseMs)).toEqual(keys);
	});
	await checkProperty(property, { numRuns: 1000 });
});

test("after any noise the next key is heard, and an editor holds only text, within its width", async () => {
	const plain = (text) => text;
	const screen = { requestRender() {}, terminal: { rows: 24, columns: 80 } };
	const property = fc.property(
		noise,
		cuts,
		fc.nat(200),
		fc.integer({ min: 4, max: 30 }),
		(text, places, pauseMs, width) => {
			const events = decode(text, places, pauseMs, "\x03");
			expect(events.map(parseKey).at(-1)).toBe("ctrl+c");
			const [editor, input] = [new Editor(screen, { borderColor: plain, selectList: {} }), new Input()];
			for (const field of [editor, input]) {
				for (const event of events) field.handleInput(event);
				expect(field.render(width).filter((row) => visibleWidth(row) > width)).toEqual([]);
			}
			expect(editor.getText() + input.getValue()).toMatch(/^[\n\t\P{Cc}]*$/u);
			expect(editor.getText().isWellFormed() && input.getValue().isWellFormed()).toBe(true);
		},
	);
	await checkProperty(property, { numRuns: 1000, examples: [["\x1b[200~\t", [], 0, 4]] });
});
