import { type Component, isFocusable } from "./component.ts";
import type { Overlay, OverlayHandle, OverlayOptions } from "./overlay.ts";
import type { Terminal } from "./terminal.ts";

/** The overlays, back to front, and which component has the keys. */
export class FocusStack {
	focused: Component | null = null;
	overlays: Overlay[] = [];
	readonly #terminal: Terminal;
	readonly #changed: () => void;
	/** Has the focus when no overlay does. */
	#base: Component | null = null;

	constructor(terminal: Terminal, changed: () => void) {
		this.#terminal = terminal;
		this.#changed = changed;
	}

	get visible(): Overlay[] {
		const { columns, rows } = this.#terminal;
		return this.overlays.filter(({ hidden, options }) => !hidden && options.visible?.(columns, rows) !== false);
	}

	/** The component for the next key. An overlay that the window has become too small for loses the focus. */
	get target(): Component | null {
		const holder = this.overlays.find(({ component }) => component === this.focused);
		if (holder && !this.visible.includes(holder)) this.#passOn(holder);
		return this.focused;
	}

	focus(component: Component | null): void {
		if (!this.overlays.some((overlay) => overlay.component === component)) this.#base = component;
		if (isFocusable(this.focused)) this.focused.focused = false;
		this.focused = component;
		if (isFocusable(component)) component.focused = true;
		this.#changed();
	}

	show(component: Component, options: OverlayOptions): OverlayHandle {
		const overlay: Overlay = { component, options, hidden: false };
		const focus = (): void => {
			if (!this.visible.includes(overlay)) return;
			this.overlays = [...this.overlays.filter((other) => other !== overlay), overlay];
			this.focus(component);
		};
		const setHidden = (hidden: boolean): void => {
			overlay.hidden = hidden;
			if (hidden) this.#passOn(overlay);
			else if (!options.nonCapturing) focus();
			this.#changed();
		};
		this.overlays.push(overlay);
		setHidden(false);
		return {
			focus,
			setHidden,
			hide: () => this.remove(overlay),
			isHidden: () => overlay.hidden,
			unfocus: (to) => (to ? this.focus(to.target) : this.#passOn(overlay)),
			isFocused: () => this.focused === component,
			getBounds: () => (this.visible.includes(overlay) ? overlay.bounds : undefined),
		};
	}

	remove(overlay: Overlay | undefined): void {
		if (!overlay) return;
		this.#passOn(overlay);
		this.overlays = this.overlays.filter((other) => other !== overlay);
		this.#changed();
	}

	#passOn(from: Overlay): void {
		if (this.focused !== from.component) return;
		const next = this.visible.findLast((overlay) => overlay !== from && !overlay.options.nonCapturing);
		this.focus(next?.component ?? this.#base);
	}
}
