// The block structure of Markdown, read line by line. A parser that takes a whole text would make each frame cost
// as much as the open list or code block; here a line is laid out once, with at most a few lines held back.
import { expandTabs, sliceByColumn } from "../width.ts";
import { wrapTextWithAnsi } from "../wrap.ts";
import { renderInline } from "./inline.ts";
import { renderTable, startsTable } from "./table.ts";
import type { MarkdownTheme } from "./theme.ts";

/** A quote, or a list item whose content is indented by `indent`. `marker` is drawn on the item's first row. */
type Nesting = { quote: true } | { quote: false; indent: number; marker: string; drawn: boolean };

interface Code {
	/** Empty for a block that is code by its indentation. */
	fence: string;
	indent: number;
	language: string;
	/** Lines that are drawn, and tell the highlighter what the next ones are inside of. */
	context: string[];
	probeAlone?: string;
}

const ITEM = /^( {0,3})([-*+]|\d{1,9}[.)])( {1,4}(?! )| |$)(\[[ xX]\] )?/;
const QUOTE = /^ {0,3}> ?/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const HEADING = /^ {0,3}(#{1,6})(?: +(.*))?$/;
/** A line of code that is not indented, and opens nothing. */
const AT_TOP_LEVEL = /^(?=\S).*[^{[(:,\s]\s*$/;
const LIMITS = { depth: 8, paragraphLines: 8, paragraphLength: 2000, tableRows: 100, context: 12, openContext: 200 };
/** Nesting that would leave fewer columns than this loses its outer levels. */
const MIN_ROOM = 8;

export class BlockReader {
	width = 80;
	/** The finished rows. Whoever takes them empties this. */
	rows: string[] = [];
	readonly #theme: MarkdownTheme;
	#nesting: Nesting[] = [];
	/** The lines of the open paragraph, table or code block that are not drawn yet. */
	#held: string[] = [];
	#open: "paragraph" | "table" | Code | undefined;
	#gap = false;
	#started = false;
	#isGuess = false;

	constructor(theme: MarkdownTheme) {
		this.#theme = theme;
	}

	/** The open code block's grammar is still loading. */
	get waiting(): boolean {
		return typeof this.#open === "object" && this.#theme.canHighlight?.(this.#open.language) === false;
	}

	/** A reader that goes on from here and leaves this one as it is. It is for a guess, so it skips the context. */
	fork(): BlockReader {
		const fork = new BlockReader(this.#theme);
		fork.width = this.width;
		fork.#nesting = this.#nesting.map((level) => ({ ...level }));
		fork.#held = [...this.#held];
		fork.#open = typeof this.#open === "object" ? { ...this.#open, context: [] } : this.#open;
		fork.#isGuess = true;
		fork.#gap = this.#gap;
		fork.#started = this.#started;
		return fork;
	}

	read(source: string): void {
		let line = expandTabs(source);
		let depth = 0;
		for (const level of this.#nesting) {
			const prefix = level.quote ? line.match(QUOTE)?.[0].length : this.#itemPrefix(line, level.indent);
			if (prefix === undefined) break;
			line = line.slice(prefix);
			depth++;
		}
		const inside = depth === this.#nesting.length;
		if (typeof this.#open === "object" && this.#readCode(line, this.#open, depth)) return;
		if (!inside) {
			const startsBlock = !line.trim() || [ITEM, QUOTE, RULE, FENCE, HEADING].some((start) => start.test(line));
			if (startsBlock || this.#open !== "paragraph") {
				this.close();
				this.#nesting.length = depth;
			}
		} else if (this.#open === "paragraph" && /^ {0,3}(={3,}|-{3,}) *$/.test(line)) {
			const title = this.#held.pop() as string;
			this.close();
			this.#heading(title, line.includes("=") ? 1 : 2);
			return;
		}
		this.#readLeaf(this.#openNesting(line));
	}

	/** Draws the code that is held. Call it after a batch of lines, so that they are highlighted together. */
	flushCode(): void {
		const code = this.#open;
		if (typeof code !== "object" || this.#held.length === 0) return;
		const { highlightCode, codeBlock, codeBlockIndent = "  " } = this.#theme;
		const highlight = (lines: string[]): string[] =>
			highlightCode?.(lines.join("\n"), code.language || undefined) ?? lines.map((line) => codeBlock(line));
		const lines = [...code.context, ...this.#held.splice(0)];
		// If a further line would look as it does alone, no comment or string is open, and the context can go.
		const mayEnd = lines.length > LIMITS.context || AT_TOP_LEVEL.test(lines.at(-1) as string);
		const probe = mayEnd && !this.#isGuess ? ["x"] : [];
		const styled = highlight([...lines, ...probe]);
		for (const line of styled.slice(code.context.length, lines.length))
			this.#emit(wrapTextWithAnsi(line, this.#room - codeBlockIndent.length).map((row) => codeBlockIndent + row));
		if (probe.length > 0) code.probeAlone ??= highlight(probe)[0];
		const settled = probe.length > 0 && styled.at(-1) === code.probeAlone;
		code.context = settled || lines.length > LIMITS.openContext ? [] : lines;
	}

	/** Draws what is held, and ends the open block. */
	close(): void {
		this.flushCode();
		const lines = this.#held.splice(0);
		if (this.#open === "table") this.#emit(renderTable(lines, this.#room, this.#theme));
		else if (lines.length > 0) {
			const text = renderInline(lines.join("\n"), this.#theme);
			const quoted = this.#nesting.some((level) => level.quote);
			this.#emit(wrapTextWithAnsi(quoted ? this.#theme.quote(text) : text, this.#room));
		}
		this.#open = undefined;
	}

	/** Writers often indent by two under `1.`, which needs three. */
	#itemPrefix(line: string, indent: number): number | undefined {
		const spaces = line.search(/[^ ]/);
		if (spaces < 0) return Math.min(line.length, indent);
		return spaces >= indent || (spaces >= 2 && !/^ *\d+[.)] /.test(line)) ? Math.min(spaces, indent) : undefined;
	}

	/** Says whether the line belonged to the code block. */
	#readCode(line: string, code: Code, depth: number): boolean {
		// Fenced code under a list item is often not indented with it.
		const left = this.#nesting.slice(depth).some((level) => level.quote || !code.fence);
		const spaces = line.search(/[^ ]|$/);
		if (left || (!code.fence && (spaces < 4 || !line.trim()))) {
			this.close();
			return false;
		}
		const mark = line.trim();
		if (code.fence && spaces < code.indent + 4 && mark.startsWith(code.fence) && /^(`+|~+)$/.test(mark)) {
			this.close();
			this.#emit(wrapTextWithAnsi(this.#theme.codeBlockBorder(mark), this.#room));
		} else this.#held.push(line.slice(Math.min(spaces, code.indent)));
		return true;
	}

	/** Opens the quotes and list items that the line starts with, and returns the rest of it. */
	#openNesting(start: string): string {
		let line = start;
		while (this.#nesting.length < LIMITS.depth && !RULE.test(line)) {
			const [prefix, , bullet, , task = ""] = line.match(QUOTE) ?? line.match(ITEM) ?? [];
			if (prefix === undefined) break;
			this.close();
			this.#drawGap();
			const box = task && (task === "[ ] " ? "[ ] " : "[✓] ");
			const marker = `${bullet?.replace(/^[-*+]$/, "•")} ${box}`;
			const indent = prefix.length - task.length;
			this.#nesting.push(bullet ? { quote: false, indent, marker, drawn: false } : { quote: true });
			line = line.slice(prefix.length);
		}
		return line;
	}

	#readLeaf(line: string): void {
		const [, indent = "", fence, info = ""] = line.match(FENCE) ?? [];
		const [, level, title = ""] = line.match(HEADING) ?? [];
		const last = this.#held.at(-1);
		if (!line.trim() || fence || level || RULE.test(line)) {
			this.close();
			if (fence) {
				this.#emit(wrapTextWithAnsi(this.#theme.codeBlockBorder(line.trim()), this.#room));
				this.#open = { fence, indent: indent.length, language: info.trim(), context: [] };
			} else if (level) this.#heading(title.replace(/(^| )#+ *$/, ""), level.length);
			else if (line.trim()) this.#emit([this.#theme.hr("─".repeat(Math.min(this.#room, 80)))]);
			else if (this.#nesting.some((item) => !item.quote && !item.drawn)) this.#emit([""]);
			else this.#gap = this.#started;
		} else if (this.#open === "table" && line.includes("|")) {
			// A very long table goes on as another, under the same header.
			const header = this.#held.slice(0, 2);
			if (this.#held.length >= LIMITS.tableRows + 2) this.#begin("table", header);
			this.#held.push(line);
		} else if (this.#open === "paragraph" && last !== undefined && startsTable(last, line)) {
			this.#held.pop();
			this.#begin("table", [last, line]);
		} else if (this.#open === undefined && line.startsWith("    ")) {
			this.#begin({ fence: "", indent: 4, language: "", context: [] }, [line.slice(4)]);
		} else {
			const full = this.#held.length >= LIMITS.paragraphLines || this.#held.join("").length > LIMITS.paragraphLength;
			if (this.#open !== "paragraph" || full) this.#begin("paragraph", []);
			this.#held.push(line.trimEnd());
		}
	}

	#begin(block: "paragraph" | "table" | Code, lines: string[]): void {
		this.close();
		this.#open = block;
		this.#held = lines;
	}

	#heading(title: string, level: number): void {
		const { heading, bold, underline } = this.#theme;
		const text = bold(renderInline(title.trim(), this.#theme));
		this.#gap = this.#started;
		this.#emit(wrapTextWithAnsi(heading(level === 1 ? underline(text) : text), this.#room));
	}

	get #indent(): number {
		return this.#nesting.reduce((sum, level) => sum + (level.quote ? 2 : level.marker.length), 0);
	}

	get #room(): number {
		return Math.max(MIN_ROOM, this.width - this.#indent);
	}

	#prefix(withMarkers: boolean): string {
		const draw = (level: Nesting): string => {
			if (level.quote) return this.#theme.quoteBorder("│ ");
			if (level.drawn || !withMarkers) return " ".repeat(level.marker.length);
			level.drawn = true;
			return this.#theme.listBullet(level.marker);
		};
		const prefix = this.#nesting.map(draw).join("");
		const fitting = Math.max(0, this.width - this.#room);
		return this.#indent > fitting ? sliceByColumn(prefix, this.#indent - fitting, fitting) : prefix;
	}

	/** Empty lines are drawn as one, and only between other rows. */
	#drawGap(): void {
		if (this.#gap) this.rows.push(this.#prefix(false).trimEnd());
		this.#gap = false;
	}

	#emit(rows: string[]): void {
		this.#drawGap();
		this.#started = true;
		for (const row of rows) this.rows.push(this.#prefix(true) + row);
	}
}
