import { plainText } from "../ansi.ts";
import type { Component, Focusable, Style } from "../component.ts";
import { type AutocompleteProvider, Completion, positionOf } from "../editing/completion.ts";
import { indexAt, layOut, type Row, withCursor } from "../editing/layout.ts";
import { Pastes } from "../editing/pastes.ts";
import { TextBuffer } from "../editing/text-buffer.ts";
import { getKeybindings } from "../keybindings.ts";
import { pastedText } from "../keys.ts";
import type { TUI } from "../tui.ts";
import { expandTabs, truncateToWidth, visibleWidth } from "../width.ts";
import { movedIndex, type SelectListTheme } from "./select-list.ts";

export interface EditorTheme {
	borderColor: Style;
	selectList: SelectListTheme;
}

export interface EditorOptions {
	paddingX?: number;
	autocompleteMaxVisible?: number;
}

/** What a program needs of an editor, so that another can take the place of `Editor`. */
export interface EditorComponent extends Component {
	getText(): string;
	setText(text: string): void;
	handleInput(data: string): void;
	onSubmit?: (text: string) => void;
	onChange?: (text: string) => void;
	addToHistory?(text: string): void;
	insertTextAtCursor?(text: string): void;
	getExpandedText?(): string;
	setAutocompleteProvider?(provider: AutocompleteProvider): void;
	borderColor?: Style;
	setPaddingX?(padding: number): void;
	setAutocompleteMaxVisible?(maxVisible: number): void;
}

/** Several lines of text between two rules, with history, completion and folded pastes. */
export class Editor implements EditorComponent, Focusable {
	focused = false;
	borderColor: Style;
	/** Gets the text with its pastes unfolded. The editor is empty by then. */
	onSubmit?: (text: string) => void;
	onChange?: (text: string) => void;
	disableSubmit = false;
	protected tui: TUI;
	readonly #buffer = new TextBuffer();
	readonly #pastes = new Pastes();
	readonly #completion: Completion;
	readonly #history: string[] = [];
	/** While the history is browsed: the place in it, and the text that was there before. */
	#browsing: { index: number; draft: string } | undefined;
	#paddingX: number;
	#width = 80;
	#layout = { text: "", width: 0, rows: [] as Row[] };
	#firstRow = 0;
	/** The column that a run of moves up and down aims for. */
	#goal: { column: number; cursor: number } | undefined;

	constructor(tui: TUI, theme: EditorTheme, options: EditorOptions = {}) {
		this.tui = tui;
		this.borderColor = theme.borderColor;
		this.#paddingX = options.paddingX ?? 0;
		this.#buffer.atomAround = (index) => this.#pastes.around(this.#buffer.text, index);
		this.#completion = new Completion(this.#buffer, theme.selectList, () => {
			this.onChange?.(this.getText());
			tui.requestRender(true);
		});
		this.#completion.maxVisible = options.autocompleteMaxVisible ?? 5;
	}

	/** With a marker for each folded paste. */
	getText(): string {
		return this.#buffer.text;
	}

	getExpandedText(): string {
		return this.#pastes.unfold(this.#buffer.text);
	}

	getLines(): string[] {
		return this.#buffer.text.split("\n");
	}

	getCursor(): { line: number; col: number } {
		const [, line, col] = positionOf(this.#buffer);
		return { line, col };
	}

	setText(text: string): void {
		this.#buffer.replace(0, this.#buffer.text.length, plainText(text));
		this.#completion.close();
		this.#edited();
	}

	insertTextAtCursor(text: string): void {
		this.#buffer.insert(plainText(text));
		this.#completion.close();
		this.#edited();
	}

	addToHistory(text: string): void {
		if (text.trim() && text !== this.#history.at(-1)) this.#history.push(text);
	}

	setPaddingX(padding: number): void {
		this.#paddingX = padding;
	}

	setAutocompleteMaxVisible(maxVisible: number): void {
		this.#completion.maxVisible = maxVisible;
	}

	setAutocompleteProvider(provider: AutocompleteProvider): void {
		this.#completion.close();
		this.#completion.provider = provider;
	}

	isShowingAutocomplete(): boolean {
		return this.#completion.menu !== undefined;
	}

	invalidate(): void {}

	handleInput(data: string): void {
		const pasted = pastedText(data);
		if (pasted !== undefined) {
			this.insertTextAtCursor(this.#pastes.fold(plainText(pasted)));
			return;
		}
		if (this.#handleMenuKey(data)) return;
		const { text, cursor } = this.#buffer;
		const command = getKeybindings().lookUp(data, this.#commands);
		if (command) command();
		else if (this.#buffer.handleKey(data) && this.#buffer.text !== text) {
			this.#completion.follow();
			this.#edited();
		} else if (this.#buffer.cursor !== cursor) this.#completion.close();
	}

	readonly #commands: Record<string, () => void> = {
		"tui.input.newLine": () => this.insertTextAtCursor("\n"),
		"tui.input.submit": () => this.#submit(),
		"tui.input.tab": () => this.#tab(),
		"tui.editor.historyPrevious": () => this.#browse(-1),
		"tui.editor.historyNext": () => this.#browse(1),
		"tui.editor.cursorUp": () => this.#moveRows(-1) || this.#browse(-1),
		"tui.editor.cursorDown": () => this.#moveRows(1) || this.#browse(1),
		"tui.editor.pageUp": () => this.#moveRows(-this.#maxRows),
		"tui.editor.pageDown": () => this.#moveRows(this.#maxRows),
	};

	#handleMenuKey(data: string): boolean {
		const keys = getKeybindings();
		const completion = this.#completion;
		const { menu, pending, prefix } = completion;
		if (!menu) return false;
		const [tab, enter] = [keys.matches(data, "tui.input.tab"), keys.matches(data, "tui.select.confirm")];
		if (movedIndex(data, 0, 1, 1) !== undefined) {
			menu.handleInput(data);
			completion.browsed = true;
		} else if (keys.matches(data, "tui.select.cancel")) completion.close();
		else if (!tab && !enter) return false;
		else if (pending) {
			// The menu is that of an earlier text. Enter sends what was typed; Tab waits for the right menu.
			if (enter) return false;
			void pending.then(() => this.isShowingAutocomplete() && this.handleInput(data));
		} else {
			const command = this.getText().startsWith("/") && !prefix.startsWith("@");
			const isName = command && prefix === this.getText();
			// Enter takes a suggestion for an argument only if the user went to it.
			if (enter && !completion.browsed && ((command && !isName) || menu.getSelectedItem()?.value === prefix))
				return false;
			completion.accept();
			this.#edited();
			if (enter && command) this.#submit();
			else if (this.getText()[this.#buffer.cursor - 1] === "/") completion.follow();
		}
		return true;
	}

	#edited(): void {
		this.#browsing = undefined;
		this.onChange?.(this.getText());
		this.tui.requestRender();
	}

	#submit(): void {
		const { text, cursor } = this.#buffer;
		// For terminals in which Shift+Enter is Enter.
		if (text[cursor - 1] === "\\") this.#buffer.replace(cursor - 1, cursor, "\n");
		else if (!this.disableSubmit) {
			const submitted = this.getExpandedText().trimEnd();
			this.#buffer.reset();
			this.#completion.close();
			this.#edited();
			this.onSubmit?.(submitted);
		}
	}

	#tab(): void {
		const { text, cursor } = this.#buffer;
		const marker = this.#pastes.around(text, cursor - 1) ?? this.#pastes.around(text, cursor + 1);
		if (!marker) this.#completion.force();
		else {
			this.#buffer.replace(...marker, this.#pastes.unfold(text.slice(...marker)));
			this.#edited();
		}
	}

	#browse(step: number): void {
		const { index: from, draft } = this.#browsing ?? { index: this.#history.length, draft: this.getText() };
		const index = from + step;
		if (index < 0 || index > this.#history.length) return;
		const entry = this.#history[index];
		this.setText(entry === undefined ? draft : this.#pastes.fold(plainText(entry)));
		if (entry !== undefined) this.#browsing = { index, draft };
	}

	get #maxRows(): number {
		return Math.max(3, Math.floor(this.tui.terminal.rows * 0.35));
	}

	/** The rows, and the one that the cursor is on. One cell is kept free for the cursor at a row's end. */
	#locate(): [Row[], number] {
		const { text, cursor } = this.#buffer;
		const width = Math.max(2, this.#width - 2 * this.#paddingX - 1);
		if (this.#layout.text !== text || this.#layout.width !== width)
			this.#layout = { text, width, rows: layOut(text, width) };
		return [this.#layout.rows, this.#layout.rows.findLastIndex((row) => row.start <= cursor)];
	}

	#moveRows(step: number): boolean {
		const [rows, current] = this.#locate();
		const target = Math.max(0, Math.min(rows.length - 1, current + step));
		if (target === current) return false;
		const { text, cursor } = this.#buffer;
		const column =
			this.#goal?.cursor === cursor ? this.#goal.column : visibleWidth(text.slice(rows[current]?.start, cursor));
		this.#buffer.moveTo(indexAt(rows, target, column));
		this.#goal = { column, cursor: this.#buffer.cursor };
		return true;
	}

	#rule(width: number, arrow: string, hidden: number): string {
		return this.borderColor((hidden > 0 ? `── ${arrow} ${hidden} more ` : "").padEnd(width, "─").slice(0, width));
	}

	render(width: number): string[] {
		this.#width = width;
		const [rows, current] = this.#locate();
		const size = Math.min(rows.length, this.#maxRows);
		const first = Math.min(Math.max(this.#firstRow, current - size + 1), current, rows.length - size);
		this.#firstRow = first;
		const indent = " ".repeat(this.#paddingX);
		const shown = rows.slice(first, first + size).map(({ start, text }, offset) => {
			const hasCursor = first + offset === current;
			const row = hasCursor ? withCursor(text, this.#buffer.cursor - start, this.focused) : expandTabs(text);
			return truncateToWidth(indent + row, width, "");
		});
		const menu = this.#completion.menu?.render(width) ?? [];
		return [this.#rule(width, "↑", first), ...shown, this.#rule(width, "↓", rows.length - first - size), ...menu];
	}
}
