import { visibleWidth } from "../width.ts";
import { wrapTextWithAnsi } from "../wrap.ts";
import { renderInline } from "./inline.ts";
import type { MarkdownTheme } from "./theme.ts";

const NARROWEST_COLUMN = 6;

function cellsOf(line: string): string[] {
	const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
	return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

export function startsTable(header: string, rule: string): boolean {
	if (!rule.includes("|") || !header.includes("|")) return false;
	const columns = cellsOf(rule);
	return columns.every((cell) => /^:?-+:?$/.test(cell)) && columns.length === cellsOf(header).length;
}

/** Narrow columns keep their width, and the wide ones share the rest. */
function share(wanted: number[], room: number): number[] {
	const widths = [...wanted];
	let left = room;
	const narrowFirst = [...wanted.entries()].sort((a, b) => a[1] - b[1]);
	for (const [done, [index, width]] of narrowFirst.entries()) {
		widths[index] = Math.min(width, Math.floor(left / (wanted.length - done)));
		left -= widths[index];
	}
	return widths;
}

/** Takes the header, the rule and the rows. A table that cannot fit becomes a list of records. */
export function renderTable(
	[header = "", rule = "", ...body]: string[],
	width: number,
	theme: MarkdownTheme,
): string[] {
	const rules = cellsOf(rule);
	const parse = (line: string): string[] => {
		const cells = cellsOf(line);
		// Cells beyond the last column join it, so that an unescaped bar loses no text.
		cells.push(cells.splice(rules.length - 1).join(" | "));
		return rules.map((_, column) => renderInline(cells[column] ?? "", theme));
	};
	const head = parse(header).map((cell) => theme.bold(cell));
	const rows = body.map(parse);
	const wanted = rules.map((_, column) =>
		Math.max(1, ...[head, ...rows].flatMap((row) => (row[column] as string).split("\n").map(visibleWidth))),
	);
	const widths = share(wanted, width - 3 * rules.length - 1);
	if (widths.some((given, column) => given < Math.min(NARROWEST_COLUMN, wanted[column] as number))) {
		const record = (row: string[]): string => row.map((cell, column) => `${head[column]}: ${cell}`).join("\n");
		return wrapTextWithAnsi(rows.map(record).join("\n\n") || head.join("\n"), width);
	}

	const bar = theme.hr("│");
	const border = ([left, middle, right]: string): string =>
		theme.hr(left + widths.map((cells) => "─".repeat(cells + 2)).join(middle) + right);
	const align = (text: string, column: number): string => {
		const free = Math.max(0, (widths[column] as number) - visibleWidth(text));
		const before = rules[column]?.endsWith(":") ? (rules[column].startsWith(":") ? free >> 1 : free) : 0;
		return " ".repeat(before + 1) + text + " ".repeat(free - before + 1);
	};
	const draw = (row: string[]): string[] => {
		const wrapped = row.map((cell, column) => wrapTextWithAnsi(cell, widths[column] as number));
		const length = Math.max(...wrapped.map((lines) => lines.length));
		return Array.from({ length }, (_, i) => bar + wrapped.map((lines, c) => align(lines[i] ?? "", c)).join(bar) + bar);
	};
	const drawn = rows.map(draw);
	const ruled = drawn.some((lines) => lines.length > 1);
	const inside = drawn.flatMap((lines, index) => (ruled || index === 0 ? [border("├┼┤"), ...lines] : lines));
	return [border("┌┬┐"), ...draw(head), ...inside, border("└┴┘")];
}
