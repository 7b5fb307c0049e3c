// The output of a tool or a command, folded or not. However large it is, the work of drawing it is bounded.
import { plainText } from "../../../tui/ansi.ts";
import { expandTabs, truncateToWidth } from "../../../tui/width.ts";
import { wrapTextWithAnsi } from "../../../tui/wrap.ts";
import { counted, dotted } from "../format.ts";
import { keyHint } from "../keybindings.ts";
import { highlightCode } from "../theme/code-colors.ts";
import { dim, inColor } from "../theme/theme.ts";

export const MAX_LINES = 2000;
const MAX_LINE_LENGTH = 2000;
const EXPLAINING_LINES = 8;
const TROUBLE =
	/error|fail|fatal|panic|exception|not ok|denied|not found|no such|cannot|expected|received|actual|[✗✖×]|^E {2}/i;
const NO_TROUBLE = /\b0 (errors?|fail\w*)|(errors?|fail\w*):? 0\b|^\s*(at |ok |[✓✔])/i;

export function clipped(line: string): string {
	return line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH).toWellFormed()}…` : line;
}

export function linesOf(text: string): string[] {
	const trimmed = plainText(text).trimEnd().replace(/^\n+/, "");
	return trimmed ? trimmed.split("\n") : [];
}

export function moreLines(count: number, expanded: boolean, where = "more"): string[] {
	if (count <= 0) return [];
	return [dotted(dim(`… ${counted(count, `${where} line`)}`), !expanded && keyHint("app.tools.expand", "unfolds"))];
}

/** The first lines that speak of trouble, and the last ones, where a program sums up. */
function explaining(lines: string[]): string[] {
	const filled = lines.filter((line) => line.trim());
	const trouble = [...filled.keys()].filter(
		(i) => TROUBLE.test(clipped(filled[i] as string)) && !NO_TROUBLE.test(filled[i] as string),
	);
	const chosen = new Set([filled.length - 1, ...trouble.slice(0, 5), ...trouble.slice(-1)]);
	// What follows the first of them says most; with none, the end does.
	const [first] = trouble;
	const next = first === undefined ? [...filled.keys()].slice(-EXPLAINING_LINES) : [first + 1, first + 2];
	for (const index of next)
		if (chosen.size < EXPLAINING_LINES && /[\p{L}\d]/u.test(filled[index] ?? "")) chosen.add(index);
	return filled.filter((_, index) => chosen.has(index));
}

export interface Excerpt {
	/** What a folded view shows. */
	keep: "head" | "tail" | "explanation";
	count?: number;
	/** Long lines wrap also while it is folded. */
	wraps?: boolean;
	/** Highlight the lines as the content of this file. */
	path?: string;
}

export function outputRows(
	lines: string[],
	width: number,
	expanded: boolean,
	{ keep, count = 0, path, wraps }: Excerpt,
): string[] {
	const limit = expanded ? MAX_LINES : count;
	const explained = keep === "explanation" && !expanded;
	const shown = (explained ? explaining(lines) : keep === "head" ? lines.slice(0, limit) : lines.slice(-limit)).map(
		clipped,
	);
	const styled = path && shown.length > 0 ? highlightCode(shown.join("\n"), path) : shown.map(inColor("toolOutput"));
	const rows = styled.flatMap((line) => {
		if (expanded || wraps) return wrapTextWithAnsi(line, width);
		if (!explained) return truncateToWidth(expandTabs(line), width, "…");
		return wrapTextWithAnsi(truncateToWidth(line, 3 * width, "…"), width);
	});
	const hidden = (explained ? lines.filter((line) => line.trim()) : lines).length - shown.length;
	return keep === "tail"
		? [...moreLines(hidden, expanded, "earlier"), ...rows]
		: [...rows, ...moreLines(hidden, expanded)];
}
