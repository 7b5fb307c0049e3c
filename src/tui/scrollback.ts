import { type Component, renderSafely } from "./component.ts";

/** A part of the output that ends up in the terminal's scrollback. */
export interface Block extends Component {
	/** While true, the block may still change, and the blocks after it wait. It is read after `takeFinished`. */
	readonly live?: boolean;
	/** Hands over first rows that will not change again. `render` leaves them out until `invalidate` is called. */
	takeFinished?(width: number): readonly string[];
}

/** How many written blocks are kept for `TUI.replay`. */
const KEPT_BLOCKS = 400;

/** The output above the children of a TUI. A finished block is written once, and costs nothing from then on. */
export class Scrollback {
	#written: Block[] = [];
	#waiting: Block[] = [];

	get last(): Block | undefined {
		return this.#waiting.at(-1) ?? this.#written.at(-1);
	}

	add(block: Block): void {
		this.#waiting.push(block);
	}

	/** Forgets all blocks. What was written stays on the screen until `TUI.replay` is called. */
	clear(): void {
		this.#written = [];
		this.#waiting = [];
	}

	rewind(): void {
		this.#waiting = [...this.#written.slice(-KEPT_BLOCKS), ...this.#waiting];
		this.#written = [];
		for (const block of this.#waiting) block.invalidate();
	}

	takeFinished(width: number): string[] {
		const parts: (readonly string[])[] = [];
		for (let block = this.#waiting[0]; block; block = this.#waiting[0]) {
			parts.push(block.takeFinished?.(width) ?? []);
			if (block.live) break;
			parts.push(renderSafely(block, width));
			this.#written.push(block);
			this.#waiting.shift();
		}
		if (this.#written.length > 2 * KEPT_BLOCKS) this.#written = this.#written.slice(-KEPT_BLOCKS);
		return parts.flat();
	}

	/** The last rows of the blocks that are not written yet. */
	renderWaiting(width: number, maxRows: number): string[] {
		let rows: string[] = [];
		for (let i = this.#waiting.length - 1; i >= 0 && rows.length < maxRows; i--)
			rows = [...renderSafely(this.#waiting[i] as Block, width).slice(rows.length - maxRows), ...rows];
		return rows;
	}
}
