import { plainLine } from "./ansi.ts";
import { InputDecoder } from "./input-decoder.ts";

/**
 * What a terminal does with rows that no longer fit a narrower window. Most wrap them and keep the cursor on its
 * character. xterm cuts them. xterm.js wraps them from the bottom up, moves the cursor down with each row that it
 * adds, even below it, and cuts a row on which the cursor is at that moment.
 */
export type Reflow = "wrap" | "xterm.js" | "cut";

export interface Terminal {
	/** `onInput` gets one whole key, report or paste at a time. */
	start(onInput: (data: string) => void, onResize: () => void): void;
	/** Undoes every mode that was set. */
	stop(): void;
	write(data: string): void;
	readonly columns: number;
	readonly rows: number;
	readonly reflow?: Reflow;
	/** Calls `onResize` if the size has changed and that has not been told yet. */
	measure?(): void;
	setTitle(title: string): void;
	reportKeyReleases?(wanted: boolean): void;
}

/** Bracketed paste, and reports of focus and of a change between light and dark. */
const MODES = [2004, 1004, 2031];
/** An extension may have turned these on: the mouse. */
const FOREIGN_MODES = [1000, 1002, 1003, 1006];
/** The alternate screen. Leaving it moves the cursor, so that is done only if an extension has entered it. */
const SCREEN_SWITCH = /\x1b\[\?(1049|1047|47)([hl])/g;
/** Every terminal answers the last of these, so its answer says that no other will follow. */
const QUERIES = "\x1b]11;?\x07\x1b[?u\x1b[>c\x1b[c";
const KITTY_FLAGS = { presses: 5, releases: 7 };

/** The terminal on the standard streams of this process. */
export class ProcessTerminal implements Terminal {
	reflow: Reflow = "wrap";
	/** Called when the terminal has gone away. */
	onClose: (() => void) | undefined;
	// Bound now, so that a program can send its other output elsewhere.
	readonly #write = process.stdout.write.bind(process.stdout);
	#keyboard: "legacy" | "kitty" | "modifyOtherKeys" = "legacy";
	#releases = false;
	#closed = false;
	#leaveScreen = "";
	#stop: (() => void) | undefined;

	constructor() {
		const close = (): void => {
			if (this.#closed) return;
			this.#closed = true;
			this.onClose?.();
		};
		process.stdin.on("end", close).on("error", close);
		process.stdout.on("error", close);
	}

	get columns(): number {
		return process.stdout.columns || 80;
	}

	get rows(): number {
		return process.stdout.rows || 24;
	}

	get kittyProtocolActive(): boolean {
		return this.#keyboard === "kitty";
	}

	start(onInput: (data: string) => void, onResize: () => void): void {
		const decoder = new InputDecoder((data) => {
			this.#learnFrom(data);
			onInput(data);
		});
		const read = (chunk: string): void => decoder.push(chunk);
		process.stdin.setRawMode(true).setEncoding("utf8").on("data", read).resume();
		process.stdout.on("resize", onResize);
		this.measure();
		this.write(`\x1b[22;0t${MODES.map((mode) => `\x1b[?${mode}h`).join("")}${QUERIES}`);
		this.#stop = () => {
			decoder.stop();
			process.stdout.off("resize", onResize);
			process.stdin.off("data", read).pause();
			if (!this.#closed) process.stdin.setRawMode(false);
		};
	}

	stop(): void {
		if (!this.#stop) return;
		const keyboard = { legacy: "", kitty: "\x1b[<u", modifyOtherKeys: "\x1b[>4;0m" }[this.#keyboard];
		const modes = [...MODES, ...FOREIGN_MODES].map((mode) => `\x1b[?${mode}l`).join("");
		this.write(`${keyboard}${this.#leaveScreen}${modes}\x1b[0m\x1b[?25h\x1b[23;0t`);
		this.#keyboard = "legacy";
		this.#releases = false;
		this.#stop();
		this.#stop = undefined;
	}

	write(data: string): void {
		for (const [, mode, state] of data.matchAll(SCREEN_SWITCH))
			this.#leaveScreen = state === "h" ? `\x1b[?${mode}l` : "";
		if (!this.#closed) this.#write(data);
	}

	measure(): void {
		// Node measures the window only on this signal, which it handles after the timers that are due.
		if (!this.#closed) process.emit("SIGWINCH");
	}

	setTitle(title: string): void {
		this.write(`\x1b]0;${plainLine(title).slice(0, 200)}\x07`);
	}

	reportKeyReleases(wanted: boolean): void {
		if (this.#keyboard !== "kitty" || wanted === this.#releases) return;
		this.#releases = wanted;
		this.write(`\x1b[=${wanted ? KITTY_FLAGS.releases : KITTY_FLAGS.presses}u`);
	}

	#learnFrom(report: string): void {
		if (report === "\x1b[>0;276;0c") this.reflow = "xterm.js";
		else if (/^\x1b\[>41;\d{3};0c$/.test(report)) this.reflow = "cut";
		else if (this.#keyboard === "legacy" && /^\x1b\[\?[\d;]*[uc]$/.test(report)) {
			this.#keyboard = report.endsWith("u") ? "kitty" : "modifyOtherKeys";
			this.write(this.#keyboard === "kitty" ? `\x1b[>${KITTY_FLAGS.presses}u` : "\x1b[>4;2m");
		}
	}
}
