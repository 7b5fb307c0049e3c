import { type Component, Container, type Style } from "../component.ts";
import { padToWidth, truncateToWidth } from "../width.ts";
import { wrapTextWithAnsi } from "../wrap.ts";

/** The width that padding leaves. */
export function innerWidth(width: number, paddingX: number): number {
	return Math.max(1, width - 2 * paddingX);
}

/** Puts padding around rows, and a background behind the whole width. */
export function frame(
	rows: readonly string[],
	width: number,
	paddingX: number,
	paddingY: number,
	background?: Style,
): string[] {
	const blank: string[] = Array(paddingY).fill("");
	const indent = " ".repeat(paddingX);
	const padded = [...blank, ...rows.map((row) => row && indent + row), ...blank];
	if (!background) return padded;
	// A reset inside a row would end the background too.
	return padded.map((row) =>
		padToWidth(row, width)
			.split(/(?<=\x1b\[0?m)/)
			.map((part) => background(part))
			.join(""),
	);
}

/** Wrapped text, which may hold styles. Without text it takes no room. */
export class Text implements Component {
	#text: string;
	#paddingX: number;
	readonly #paddingY: number;
	#background: Style | undefined;
	#drawn: { width: number; rows: string[] } | undefined;

	constructor(text = "", paddingX = 1, paddingY = 1, background?: Style) {
		this.#text = text;
		this.#paddingX = paddingX;
		this.#paddingY = paddingY;
		this.#background = background;
	}

	setText(text: string): void {
		this.#text = text;
		this.#drawn = undefined;
	}

	setCustomBgFn(background?: Style): void {
		this.#background = background;
		this.#drawn = undefined;
	}

	setPaddingX(paddingX: number): void {
		this.#paddingX = paddingX;
		this.#drawn = undefined;
	}

	invalidate(): void {
		this.#drawn = undefined;
	}

	render(width: number): readonly string[] {
		if (!this.#text.trim()) return [];
		if (this.#drawn?.width !== width) {
			const rows = wrapTextWithAnsi(this.#text, innerWidth(width, this.#paddingX));
			this.#drawn = { width, rows: frame(rows, width, this.#paddingX, this.#paddingY, this.#background) };
		}
		return this.#drawn.rows;
	}
}

/** The first line of a text, cut to fit. */
export class TruncatedText implements Component {
	readonly render: (width: number) => string[];

	constructor(text: string, paddingX = 0, paddingY = 0) {
		const [line = ""] = text.split("\n", 1);
		this.render = (width) => frame([truncateToWidth(line, innerWidth(width, paddingX))], width, paddingX, paddingY);
	}

	invalidate(): void {}
}

export class Spacer implements Component {
	#lines: number;

	constructor(lines = 1) {
		this.#lines = lines;
	}

	setLines(lines: number): void {
		this.#lines = lines;
	}

	invalidate(): void {}

	render(): string[] {
		return Array(this.#lines).fill("");
	}
}

/** A container with padding and a background. */
export class Box extends Container {
	#paddingX: number;
	readonly #paddingY: number;
	#background: Style | undefined;

	constructor(paddingX = 1, paddingY = 1, background?: Style) {
		super();
		this.#paddingX = paddingX;
		this.#paddingY = paddingY;
		this.#background = background;
	}

	setBgFn(background?: Style): void {
		this.#background = background;
	}

	setPaddingX(paddingX: number): void {
		this.#paddingX = paddingX;
	}

	override render(width: number): readonly string[] {
		const rows = super.render(innerWidth(width, this.#paddingX));
		return rows.length > 0 ? frame(rows, width, this.#paddingX, this.#paddingY, this.#background) : [];
	}
}
