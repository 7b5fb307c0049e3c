import { carryStyles, ESCAPE } from "./ansi.ts";
import { cells, expandTabs, visibleWidth } from "./width.ts";

const GAP_AND_WORD = new RegExp(`( *)((?:${ESCAPE.source}|[^ \\x1b]+|\\x1b)*)`, "g");
/** Scripts that are written without spaces, so a line may end after any character. */
const BREAKS_ANYWHERE = /[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]/;

function wrapLine(line: string, width: number, rows: string[]): void {
	let row = "";
	let used = 0;
	const endRow = (): void => {
		rows.push(row);
		row = "";
		used = 0;
	};
	for (const [, gap = "", word = ""] of line.matchAll(GAP_AND_WORD)) {
		const wordWidth = visibleWidth(word);
		if (used + gap.length + wordWidth <= width) {
			row += gap + word;
			used += gap.length + wordWidth;
		} else if (wordWidth <= width && !BREAKS_ANYWHERE.test(word)) {
			if (used > 0 && wordWidth > 0) endRow();
			row += word;
			used += wordWidth;
		} else {
			for (const [text, cellWidth] of cells(used + gap.length < width ? gap + word : word)) {
				if (used > 0 && used + cellWidth > width) endRow();
				row += text;
				used += cellWidth;
			}
		}
	}
	endRow();
}

/** Breaks at spaces where it can, and at each line feed. Styles and links go on over a break. */
export function wrapTextWithAnsi(text: string, width: number): string[] {
	const rows: string[] = [];
	for (const line of expandTabs(text).split(/\r?\n/)) {
		if (visibleWidth(line) <= width) rows.push(line);
		else wrapLine(line, Math.max(1, width), rows);
	}
	return text.includes("\x1b") ? carryStyles(rows) : rows;
}
