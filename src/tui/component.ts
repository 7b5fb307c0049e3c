export interface Component {
	/** One string for each row. A row may hold styles and links; one that is too wide is clipped. */
	render(width: number): readonly string[];
	/** Gets one key or paste at a time, while the component has the focus. */
	handleInput?(data: string): void;
	wantsKeyRelease?: boolean;
	/** Drops whatever was kept from earlier renders, as after a change of theme. */
	invalidate(): void;
}

/** `focused` is set by the TUI. While it is true, put `CURSOR_MARKER` where the cursor is. */
export interface Focusable {
	focused: boolean;
}

export function isFocusable(component: Component | null | undefined): component is Component & Focusable {
	return !!component && "focused" in component;
}

/** Takes no room. The terminal's own cursor goes there, and with it the window of an input method. */
export const CURSOR_MARKER = "\x1b_cursor\x07";

export function renderFakeCursor(text: string): string {
	return `\x1b[7m${text}\x1b[27m`;
}

export type Style = (text: string) => string;

/** A component that throws costs one row, and not the program. */
export function renderSafely(component: Component, width: number): readonly string[] {
	try {
		return component.render(width).map(String);
	} catch (error) {
		return [`This could not be drawn: ${error}`];
	}
}

/** Its children, one below the other. */
export class Container implements Component {
	children: Component[] = [];

	addChild(component: Component): void {
		this.children.push(component);
	}

	removeChild(component: Component): void {
		this.children = this.children.filter((child) => child !== component);
	}

	clear(): void {
		this.children = [];
	}

	invalidate(): void {
		for (const child of this.children) child.invalidate?.();
	}

	render(width: number): readonly string[] {
		return this.children.flatMap((child) => renderSafely(child, width));
	}
}
