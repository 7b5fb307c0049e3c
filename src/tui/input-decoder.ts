import { PASTE_END, PASTE_START } from "./keys.ts";

/** The Linux console's function keys, an X10 mouse report, a control sequence, a string, an SS3 key, Alt and a key. */
const SEQUENCE =
	/^(?:\x1b\[\[[A-E]|\x1b\[M.{3}|\x1b?\x1b\[(?!M|\[$)[0-?]*[ -/]*[@-~]|\x1b[\]P_].*?(?:\x07|\x1b\\)|\x1bO[\d;]*[A-Za-z]|\x1b[^[\]OP_\x1b])/su;
const UNFINISHED = /^(?:\x1b?\x1b(?:\[M.{0,2}|\[\[|\[[0-?]*[ -/]*)?|\x1bO[\d;]*|\x1b[\]P_](?:[\d>!G][^\x07\r]*)?)$/su;
/** The rest of a report whose first byte was taken for the Escape key. */
const REST_OF_REPORT = /^(?:\[[<?>]\d|\[M.{3}(?:$|\x1b)|\]\d+;|P(?:[>!]\||\d[$+]r)|_Gi=)/;
const TEXT = /^[^\0-\x08\x0b\x0c\x0e-\x1f\x7f]+/;

/** How long to wait for more, in milliseconds, before taking what has come for all there is. */
const WAIT = { burst: 15, escape: 30, altKey: 150, report: 2000, paste: 3000 };

/**
 * Cuts what a terminal sends into whole keys, reports and pastes, wherever its chunks end. Several lines that
 * come in one burst are a paste even without brackets.
 */
export class InputDecoder {
	readonly #emit: (data: string) => void;
	#pending = "";
	#paste: { parts: string[]; bracketed: boolean } | undefined;
	#timer: NodeJS.Timeout | undefined;
	#lastTextAt = -Infinity;
	#afterEscape = false;

	constructor(emit: (data: string) => void) {
		this.#emit = emit;
	}

	push(chunk: string): void {
		clearTimeout(this.#timer);
		this.#pending += this.#afterEscape && REST_OF_REPORT.test(chunk) ? `\x1b${chunk}` : chunk;
		this.#afterEscape = false;
		let wait: number | undefined;
		while (wait === undefined && (this.#pending || this.#paste)) wait = this.#step();
		if (wait === undefined) return;
		// After a stall, timers run before input is read. The rest may be waiting, so let it be read first.
		const timer = setTimeout(() => setImmediate(() => this.#timer === timer && this.#giveUp()), wait);
		this.#timer = timer;
	}

	stop(): void {
		this.#clearTimer();
		this.#pending = "";
		this.#paste = undefined;
	}

	#clearTimer(): void {
		clearTimeout(this.#timer);
		this.#timer = undefined;
	}

	#take(length: number): string {
		const taken = this.#pending.slice(0, length);
		this.#pending = this.#pending.slice(length);
		return taken;
	}

	/** Takes one thing off the front, or says how long to wait for the rest of it. */
	#step(): number | undefined {
		this.#clearTimer();
		if (this.#paste?.bracketed) return this.#stepPaste(this.#paste.parts);
		const text = this.#pending.match(TEXT)?.[0];
		if (this.#paste) {
			this.#paste.parts.push(this.#take(text?.length ?? 0));
			if (!this.#pending) return WAIT.burst;
			this.#endPaste();
		} else if (text) return this.#stepText(text);
		else if (this.#pending.startsWith(PASTE_START)) {
			this.#take(PASTE_START.length);
			this.#paste = { parts: [], bracketed: true };
		} else {
			const sequence = this.#pending.match(SEQUENCE)?.[0];
			if (!sequence && UNFINISHED.test(this.#pending)) {
				if (this.#pending.endsWith("\x1b") && this.#pending.length <= 2) return WAIT.escape;
				return this.#pending.length === 2 ? WAIT.altKey : WAIT.report;
			}
			this.#emit(this.#take(sequence?.length ?? (/^\x1b[^\x1b]/.test(this.#pending) ? 2 : 1)));
		}
		return undefined;
	}

	#stepText(text: string): number | undefined {
		if (/\r[^\r]|\n[^\n]/.test(text) && /[^\r\n]/.test(text)) {
			this.#paste = { parts: [], bracketed: false };
			return undefined;
		}
		// An Enter right behind other text sends, unless still more text follows it.
		const typed = text.replace(/\r$/, "");
		if (typed) this.#lastTextAt = performance.now();
		else if (this.#pending === "\r" && performance.now() - this.#lastTextAt < WAIT.burst) return WAIT.burst;
		for (const character of this.#take(typed.length || 1)) this.#emit(character);
		return undefined;
	}

	#stepPaste(parts: string[]): number | undefined {
		const end = this.#pending.indexOf(PASTE_END);
		parts.push(this.#take(end >= 0 ? end : Math.max(0, this.#pending.length - PASTE_END.length)));
		if (end < 0) return WAIT.paste;
		this.#take(PASTE_END.length);
		this.#endPaste();
		return undefined;
	}

	#endPaste(): void {
		const text = this.#paste?.parts.join("");
		this.#paste = undefined;
		this.#emit(PASTE_START + text + PASTE_END);
	}

	#giveUp(): void {
		const rest = this.#take(Infinity);
		if (this.#paste) {
			this.#paste.parts.push(rest);
			this.#endPaste();
		} else if (rest === "\x1b\x1b") for (const key of rest) this.#emit(key);
		else if (rest.length <= 2) this.#emit(rest);
		this.#afterEscape = rest === "\x1b";
	}
}
