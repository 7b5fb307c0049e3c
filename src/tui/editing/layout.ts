// Text that is being edited, as rows. Unlike wrapped output, it keeps every space, so each index has a place.
import { CURSOR_MARKER, renderFakeCursor } from "../component.ts";
import { expandTabs, graphemes, graphemeWidth, visibleWidth } from "../width.ts";

export interface Row {
	start: number;
	text: string;
}

export function layOut(text: string, width: number): Row[] {
	const rows: Row[] = [];
	let start = 0;
	for (const line of text.split("\n")) {
		let [from, at, used, afterSpace, usedAtSpace] = [0, 0, 0, 0, 0];
		for (const grapheme of visibleWidth(line) > width ? graphemes(line) : []) {
			const cells = graphemeWidth(grapheme);
			while (used + cells > width && at > from) {
				const end = afterSpace > from ? afterSpace : at;
				rows.push({ start: start + from, text: line.slice(from, end) });
				used = end === at ? 0 : used - usedAtSpace;
				from = end;
			}
			at += grapheme.length;
			used += cells;
			if (grapheme === " ") [afterSpace, usedAtSpace] = [at, used];
		}
		rows.push({ start: start + from, text: line.slice(from) });
		start += line.length + 1;
	}
	return rows;
}

/** The index that is nearest to a column of a row, and still on that row. */
export function indexAt(rows: Row[], rowIndex: number, column: number): number {
	const { start, text } = rows[rowIndex] as Row;
	const end = Math.min(start + text.length, (rows[rowIndex + 1]?.start ?? Infinity) - 1);
	let [index, used] = [start, 0];
	for (const grapheme of graphemes(text)) {
		used += graphemeWidth(grapheme);
		if (used > column || index + grapheme.length > end) break;
		index += grapheme.length;
	}
	return index;
}

export function withCursor(text: string, index: number, focused: boolean): string {
	const [under = ""] = graphemes(text.slice(index));
	const cursor = (focused ? CURSOR_MARKER : "") + renderFakeCursor(under || " ");
	return expandTabs(text.slice(0, index) + cursor + text.slice(index + under.length));
}
