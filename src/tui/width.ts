// Measuring and cutting text in terminal cells.
import { eastAsianWidth } from "get-east-asian-width";
import { carryStyles, ESCAPE, stripTerminalSequences } from "./ansi.ts";

/** Text in which each code unit is one cell. It spares most runs the start of `Intl.Segmenter`, which is slow. */
const ONE_CELL_EACH =
	/^[ -~\xa0-\xac\xae-\u02ff\u0370-\u0482\u048a-\u052f\u2010-\u2027\u2030-\u205e\u2190-\u22ff\u2500-\u25fc\u2713\u2717\u2800-\u28ff]*$/;
const TAB = "    ";
const SEGMENT_WINDOW = 256;
const ESCAPE_APART = new RegExp(`(${ESCAPE.source})`);

let segmenter: Intl.Segmenter | undefined;

export function expandTabs(text: string): string {
	return text.replaceAll("\t", TAB);
}

/** The characters of a text as a reader counts them. */
export function* graphemes(text: string): Generator<string> {
	// In windows, because the segmenter of Node 20 copies its whole input for each segment.
	for (let at = 0; at < text.length; ) {
		const window = text.slice(at, at + SEGMENT_WINDOW);
		let found: string[];
		if (ONE_CELL_EACH.test(window)) found = window.split("");
		else {
			segmenter ??= new Intl.Segmenter();
			found = Array.from(segmenter.segment(window), ({ segment }) => segment);
		}
		// The window may end inside a character, even between the halves of a code point that belongs to the one before.
		if (at + window.length < text.length && found.length > 2) found.length -= 2;
		for (const grapheme of found) {
			at += grapheme.length;
			yield grapheme;
		}
	}
}

export function graphemeWidth(grapheme: string): number {
	if (ONE_CELL_EACH.test(grapheme)) return grapheme.length;
	if (grapheme === "\t") return TAB.length;
	if (/^\p{Emoji_Presentation}|^\p{Emoji}\ufe0f/u.test(grapheme)) return 2;
	let width = 0;
	for (const character of grapheme.replace(/[\p{Mn}\p{Me}\p{Cc}\p{Cf}\u1160-\u11ff]/gu, ""))
		width += eastAsianWidth(character.codePointAt(0) as number);
	return width;
}

/** In cells. Escape sequences take none. */
export function visibleWidth(text: string): number {
	const visible = stripTerminalSequences(text);
	if (ONE_CELL_EACH.test(visible)) return visible.length;
	let width = 0;
	for (const grapheme of graphemes(visible)) width += graphemeWidth(grapheme);
	return width;
}

/** Each character and each escape sequence of a text, with its width. */
export function* cells(text: string): Generator<[text: string, width: number]> {
	for (const [index, part] of text.split(ESCAPE_APART).entries()) {
		if (index % 2) yield [part, 0];
		else for (const grapheme of graphemes(part)) yield [grapheme, graphemeWidth(grapheme)];
	}
}

/** The cells from `start` on, with their styles. Half of a wide character at the start becomes a space. */
export function sliceByColumn(line: string, start: number, length: number): string {
	let slice = "";
	let column = 0;
	for (const [text, width] of cells(line)) {
		if (column + width > start + length) break;
		if (column >= start || text[0] === "\x1b") slice += text;
		else if (column + width > start) slice += " ".repeat(column + width - start);
		column += width;
	}
	return carryStyles([slice])[0] as string;
}

export function padToWidth(text: string, width: number): string {
	return text + " ".repeat(Math.max(0, width - visibleWidth(text)));
}

export function truncateToWidth(text: string, maxWidth: number, ellipsis = "...", pad = false): string {
	let fitted = text;
	if (!fitsIn(text, maxWidth)) {
		const mark = sliceByColumn(ellipsis, 0, maxWidth);
		fitted = sliceByColumn(text, 0, maxWidth - visibleWidth(mark)) + mark;
	}
	return pad ? padToWidth(fitted, maxWidth) : fitted;
}

/** Does not read a huge line to its end. */
function fitsIn(text: string, width: number): boolean {
	if (text.length < 2000) return visibleWidth(text) <= width;
	let used = 0;
	for (const [, cellWidth] of cells(text)) {
		used += cellWidth;
		if (used > width) return false;
	}
	return true;
}
