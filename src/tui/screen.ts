import { RESET } from "./ansi.ts";
import type { Reflow } from "./terminal.ts";
import { visibleWidth } from "./width.ts";

export interface Position {
	row: number;
	column: number;
}

/**
 * Turns one picture into the next with few bytes. It knows the rows that it has drawn and can still reach, and moves
 * only relative to them, so it works wherever on the screen it began. Each method returns what to write.
 */
export class Screen {
	#rows: string[] = [];
	#cursor: Position = { row: 0, column: 0 };

	/** The rows in reach. The next picture begins with the first of them. */
	get rows(): readonly string[] {
		return this.#rows;
	}

	/** Rows beyond `height` push the first ones into the terminal's scrollback, and out of reach. */
	draw(picture: string[], height: number, cursor?: Position): string {
		const next = picture.length > 0 ? picture : [""];
		const old = this.#rows;
		const added = next.length - old.length;
		// Rows at the end that only move down, such as an editor below growing text, are pushed and not drawn again.
		let pushed = 0;
		if (added > 0) while (pushed < old.length && old.at(-1 - pushed) === next.at(-1 - pushed)) pushed++;
		if (pushed + added > height) pushed = 0;

		let output = "";
		const kept = Math.min(old.length - pushed, next.length);
		for (let row = 0; row < kept; row++) if (old[row] !== next[row]) output += this.#put(row, next[row]);
		if (added < 0) output += this.#eraseFrom(next.length);
		if (pushed > 0) output += `${this.#moveTo(old.length - 1)}${this.#moveTo(next.length - 1)}`;
		if (pushed > 0) output += `${this.#moveTo(kept)}\x1b[${added}L`;
		for (let row = kept; row < next.length - pushed; row++) output += this.#put(row, next[row]);

		const scrolled = Math.max(0, next.length - height);
		const { row, column } = cursor && cursor.row >= scrolled ? cursor : { row: next.length - 1, column: 0 };
		if (output || row !== this.#cursor.row || column !== this.#cursor.column)
			output += this.#moveTo(row) + (column > 0 ? `\x1b[${column}C` : "");
		this.#rows = next.slice(scrolled);
		this.#cursor = { row: row - scrolled, column };
		return output;
	}

	/** Leaves the rows above `row` to the terminal, erases the others, and begins anew there. */
	release(row: number): string {
		const output = this.#eraseFrom(row);
		this.forget();
		return output;
	}

	/** As `release`, once the terminal has fitted the rows to a new width. */
	releaseResized(row: number, width: number, reflow: Reflow): string {
		const from = this.#cursor.row;
		if (reflow === "wrap") this.#cursor.row += Math.floor(this.#cursor.column / width);
		for (let index = this.#rows.length - 1; index >= row && reflow !== "cut"; index--) {
			const movesCursor = reflow === "wrap" ? index < from : index !== this.#cursor.row;
			if (movesCursor) this.#cursor.row += Math.max(0, Math.ceil(visibleWidth(this.#rows[index] ?? "") / width) - 1);
		}
		return this.release(row);
	}

	forget(): void {
		this.#rows = [];
		this.#cursor = { row: 0, column: 0 };
	}

	#put(row: number, text = ""): string {
		return `${this.#moveTo(row)}\x1b[2K${text}${text.includes("\x1b") ? RESET : ""}`;
	}

	#eraseFrom(row: number): string {
		// Not in one go: tmux takes an erase from the top left corner for `clear`, and saves the screen to its history.
		return `${this.#moveTo(row)}\x1b[2K\x1b[C\x1b[J\r`;
	}

	/** Line feeds, unlike cursor movements, scroll when they reach the bottom. */
	#moveTo(row: number): string {
		const down = row - this.#cursor.row;
		this.#cursor = { row, column: 0 };
		return down < 0 ? `\r\x1b[${-down}A` : `\r${"\n".repeat(down)}`;
	}
}
