import { plainText } from "../ansi.ts";
import type { Style } from "../component.ts";
import { frame, innerWidth } from "../components/text.ts";
import type { Block } from "../scrollback.ts";
import { BlockReader } from "./blocks.ts";
import type { MarkdownTheme } from "./theme.ts";

export interface DefaultTextStyle {
	color?: Style;
	bgColor?: Style;
	bold?: boolean;
	italic?: boolean;
	strikethrough?: boolean;
	underline?: boolean;
}

/** A longer line is read as several, so that no step takes long. */
const MAX_LINE = 3000;

/** Where the line that begins at `start` ends, and where the next begins. Undefined if it has not ended. */
function endOfLine(text: string, start: number): [end: number, next: number] | undefined {
	const window = text.slice(start, start + MAX_LINE);
	const feed = window.indexOf("\n");
	if (feed >= 0) return [start + feed - (window[feed - 1] === "\r" ? 1 : 0), start + feed + 1];
	if (window.length < MAX_LINE) return undefined;
	const cut = window.lastIndexOf(". ") + 1 || window.lastIndexOf(" ");
	if (cut > MAX_LINE / 2) return [start + cut, start + cut + 1];
	const end = start + MAX_LINE - (/[\ud800-\udbff]$/.test(window) ? 1 : 0);
	return [end, end];
}

/**
 * Markdown, with escape sequences removed from it. For a text that is still coming, set `streaming` and call
 * `append`: a frame then costs only as much as the text that is new.
 */
export class Markdown implements Block {
	streaming = false;
	readonly #paddingX: number;
	readonly #paddingY: number;
	readonly #theme: MarkdownTheme;
	readonly #style: DefaultTextStyle;
	#text: string;
	#unread: string;
	#reader: BlockReader;
	/** Finished rows that have not been taken. */
	#rows: string[] = [];
	#taken = false;
	#width = 0;
	/** The rows of the unread text as it would look if it ended here. */
	#guess: string[] | undefined;

	constructor(text: string, paddingX: number, paddingY: number, theme: MarkdownTheme, style: DefaultTextStyle = {}) {
		this.#text = this.#unread = text;
		this.#paddingX = paddingX;
		this.#paddingY = paddingY;
		this.#theme = theme;
		this.#style = style;
		this.#reader = new BlockReader(theme);
	}

	get live(): boolean {
		return this.streaming || this.#unread !== "";
	}

	setText(text: string): void {
		this.#text = text;
		this.invalidate();
	}

	append(text: string): void {
		this.#text += text;
		this.#unread += text;
		this.#guess = undefined;
	}

	invalidate(): void {
		this.#unread = this.#text;
		this.#reader = new BlockReader(this.#theme);
		this.#rows = [];
		this.#taken = false;
		this.#guess = undefined;
	}

	takeFinished(width: number): string[] {
		this.#advance(width);
		const rows = this.#rows.splice(0);
		if (rows.length === 0) return rows;
		const top = this.#taken ? [] : this.#padding(width);
		this.#taken = true;
		return [...top, ...rows];
	}

	render(width: number): readonly string[] {
		this.#advance(width);
		if (!this.#guess) {
			const fork = this.#reader.fork();
			if (this.#unread) for (const line of plainText(this.#unread).split("\n")) fork.read(line.slice(0, MAX_LINE));
			fork.close();
			this.#guess = this.#decorate(fork.rows, width);
		}
		if (!this.#taken && this.#rows.length + this.#guess.length === 0) return [];
		const padding = this.#padding(width);
		return [...(this.#taken ? [] : padding), ...this.#rows, ...this.#guess, ...padding];
	}

	#advance(width: number): void {
		if (width !== this.#width) {
			if (!this.#taken) this.invalidate();
			this.#width = width;
			this.#guess = undefined;
		}
		const reader = this.#reader;
		reader.width = innerWidth(width, this.#paddingX);
		const text = this.#unread;
		let at = 0;
		while (at < text.length && !reader.waiting) {
			const [end, next] = endOfLine(text, at) ?? (this.streaming ? [] : [text.length, text.length]);
			if (next === undefined) break;
			for (const line of plainText(text.slice(at, end)).split("\n")) reader.read(line);
			at = next;
		}
		this.#unread = text.slice(at);
		if (this.live) reader.flushCode();
		else reader.close();
		if (at > 0 || reader.rows.length > 0) this.#guess = undefined;
		for (const row of this.#decorate(reader.rows.splice(0), width)) this.#rows.push(row);
	}

	#padding(width: number): string[] {
		return frame(Array(this.#paddingY).fill(""), width, 0, 0, this.#style.bgColor);
	}

	#decorate(rows: string[], width: number): string[] {
		const attributes = (["bold", "italic", "strikethrough", "underline"] as const).filter((name) => this.#style[name]);
		const styles = [this.#style.color, ...attributes.map((name) => this.#theme[name])];
		const styled = rows.map((row) => row && styles.reduce((text, style) => style?.(text) ?? text, row));
		return frame(styled, width, this.#paddingX, 0, this.#style.bgColor);
	}
}
