// Where an overlay goes, and how it is laid over the rows below it.
import { RESET } from "./ansi.ts";
import { type Component, renderSafely } from "./component.ts";
import { expandTabs, padToWidth, sliceByColumn, truncateToWidth } from "./width.ts";

export type OverlayAnchor =
	"center" | `${"top" | "bottom"}-${"left" | "center" | "right"}` | `${"left" | "right"}-center`;
/** Cells, or a share of the terminal. */
export type SizeValue = number | `${number}%`;

export interface OverlayMargin {
	top?: number;
	right?: number;
	bottom?: number;
	left?: number;
}

export interface OverlayOptions {
	/** Default: 80 columns, or as many as there are. */
	width?: SizeValue;
	minWidth?: number;
	maxHeight?: SizeValue;
	anchor?: OverlayAnchor;
	offsetX?: number;
	offsetY?: number;
	/** In place of the anchor. `0%` is at the top, `100%` at the bottom. */
	row?: SizeValue;
	col?: SizeValue;
	margin?: OverlayMargin | number;
	visible?: (columns: number, rows: number) => boolean;
	/** The overlay does not take the focus when it is shown. */
	nonCapturing?: boolean;
}

export interface OverlayBounds {
	row: number;
	col: number;
	width: number;
	height: number;
}

export interface OverlayHandle {
	/** Removes the overlay for good. */
	hide(): void;
	setHidden(hidden: boolean): void;
	isHidden(): boolean;
	/** Also brings it to the front. */
	focus(): void;
	unfocus(options?: { target: Component | null }): void;
	isFocused(): boolean;
	getBounds(): OverlayBounds | undefined;
}

export interface Overlay {
	component: Component;
	options: OverlayOptions;
	hidden: boolean;
	bounds?: OverlayBounds;
}

function cellsOf(size: SizeValue, whole: number): number {
	return typeof size === "number" ? size : Math.floor((Number.parseFloat(size) * whole) / 100);
}

/** Draws over the last `height` rows of `picture`, which must have that many. */
export function layOver(picture: string[], overlay: Overlay, columns: number, height: number): void {
	const { margin = 0, anchor = "center", offsetX = 0, offsetY = 0, ...options } = overlay.options;
	const side = (name: keyof OverlayMargin): number => (typeof margin === "number" ? margin : (margin[name] ?? 0));
	const roomAcross = Math.max(1, columns - side("left") - side("right"));
	const roomDown = Math.max(1, height - side("top") - side("bottom"));
	const width = Math.min(roomAcross, Math.max(options.minWidth ?? 1, cellsOf(options.width ?? 80, columns)));
	const maxHeight = Math.min(roomDown, cellsOf(options.maxHeight ?? height, height));
	const lines = renderSafely(overlay.component, width).slice(0, maxHeight);

	const place = (given: SizeValue, start: number, slack: number, offset: number): number => {
		const wanted = (typeof given === "number" ? given : start + cellsOf(given, slack)) + offset;
		return Math.max(start, Math.min(wanted, start + slack));
	};
	const anchored = (first: string, last: string): SizeValue =>
		anchor.includes(first) ? "0%" : anchor.includes(last) ? "100%" : "50%";
	const row = place(options.row ?? anchored("top", "bottom"), side("top"), roomDown - lines.length, offsetY);
	const col = place(options.col ?? anchored("left", "right"), side("left"), roomAcross - width, offsetX);
	overlay.bounds = { row, col, width, height: lines.length };

	for (const [offset, line] of lines.entries()) {
		const index = picture.length - height + row + offset;
		const below = picture[index];
		if (below === undefined) continue;
		const left = padToWidth(sliceByColumn(below, 0, col), col);
		const right = sliceByColumn(below, col + width, columns - col - width);
		picture[index] = left + RESET + truncateToWidth(expandTabs(line), width, "", true) + RESET + right;
	}
}
