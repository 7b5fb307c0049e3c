import { plainLine, plainText } from "../ansi.ts";
import type { Component, Focusable, Style } from "../component.ts";
import { withCursor } from "../editing/layout.ts";
import { TextBuffer } from "../editing/text-buffer.ts";
import { getKeybindings } from "../keybindings.ts";
import { pastedText } from "../keys.ts";
import { sliceByColumn, truncateToWidth, visibleWidth } from "../width.ts";

export interface InputOptions {
	/** Default: `> `. */
	prompt?: string;
	placeholder?: string;
	placeholderStyle?: Style;
	/** Shows a dot for each character. */
	secret?: boolean;
}

/** One line of text, which scrolls sideways. */
export class Input implements Component, Focusable {
	onSubmit?: (value: string) => void;
	onEscape?: () => void;
	focused = false;
	readonly #buffer = new TextBuffer();
	readonly #options: InputOptions;

	constructor(options: InputOptions = {}) {
		this.#options = options;
	}

	getValue(): string {
		return this.#buffer.text;
	}

	setValue(value: string): void {
		this.#buffer.reset(plainText(value).replaceAll("\n", " "));
	}

	handleInput(data: string): void {
		const keys = getKeybindings();
		const pasted = pastedText(data);
		if (pasted !== undefined) this.#buffer.insert(plainLine(pasted));
		else if (keys.matches(data, "tui.select.cancel")) this.onEscape?.();
		else if (keys.matches(data, "tui.input.submit")) this.onSubmit?.(this.getValue());
		else this.#buffer.handleKey(data);
	}

	invalidate(): void {}

	render(width: number): string[] {
		const { prompt = "> ", placeholder = "", placeholderStyle = (text) => text, secret } = this.#options;
		const { cursor, text: value } = this.#buffer;
		const text = secret ? "•".repeat(value.length) : value;
		const room = Math.max(2, width - visibleWidth(prompt));
		const hidden = Math.max(0, visibleWidth(text.slice(0, cursor)) + 2 - room);
		const line = withCursor(text, cursor, this.focused) + (text ? "" : placeholderStyle(placeholder));
		return [truncateToWidth(prompt + sliceByColumn(line, hidden, room), width, "")];
	}
}
