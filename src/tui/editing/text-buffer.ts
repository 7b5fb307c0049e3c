import { getKeybindings } from "../keybindings.ts";
import { typedText } from "../keys.ts";
import { graphemes } from "../width.ts";

/** No character is longer than this, and no word that a key should jump over. */
const NEARBY = 256;
const MAX_UNDO_STEPS = 200;
const WORD_BEFORE = /(?:[\p{L}\p{M}\p{N}_]+|[^\p{L}\p{M}\p{N}_\s]+)?\s*$/u;
const WORD_AFTER = /^\s*(?:[\p{L}\p{M}\p{N}_]+|[^\p{L}\p{M}\p{N}_\s]+)?/u;

/** Text and a cursor, with the Emacs keys, a kill ring and undo. */
export class TextBuffer {
	text = "";
	/** An index into `text`. */
	cursor = 0;
	/** Finds the stretch around an index that the cursor must not enter, and that is deleted as a whole. */
	atomAround: (index: number) => [start: number, end: number] | undefined = () => undefined;
	#undo: { text: string; cursor: number }[] = [];
	#kills: string[] = [];
	/** What the key before did, and what this one does: runs of typing undo together, and runs of cuts join. */
	#previous: string | undefined;
	#action: string | undefined;

	get lineStart(): number {
		return this.cursor > 0 ? this.text.lastIndexOf("\n", this.cursor - 1) + 1 : 0;
	}

	get lineEnd(): number {
		const end = this.text.indexOf("\n", this.cursor);
		return end < 0 ? this.text.length : end;
	}

	/** One step of undo. The cursor ends up behind the new text. */
	replace(start: number, end: number, text: string): void {
		if (start === end && !text) return;
		if (this.#action !== "type" || this.#previous !== "type" || text === " ") {
			this.#undo.push({ text: this.text, cursor: this.cursor });
			if (this.#undo.length > MAX_UNDO_STEPS) this.#undo.shift();
		}
		this.text = this.text.slice(0, start) + text + this.text.slice(end);
		this.cursor = start + text.length;
		this.#previous = undefined;
	}

	insert(text: string): void {
		this.replace(this.cursor, this.cursor, text);
	}

	/** Starts anew, with nothing to undo. */
	reset(text = ""): void {
		this.text = text;
		this.cursor = text.length;
		this.#undo = [];
		this.#previous = undefined;
	}

	moveTo(index: number): void {
		this.cursor = this.#outsideAtom(index);
		this.#previous = undefined;
	}

	/** Says whether the key was one for editing. */
	handleKey(data: string): boolean {
		const typed = typedText(data);
		const edit = getKeybindings().lookUp(data, this.#edits);
		if (typed && this.#previous?.startsWith("jump")) this.#jump(typed);
		else if (edit) edit();
		else if (typed) {
			this.#action = "type";
			this.insert(typed);
		}
		this.#previous = this.#action;
		this.#action = undefined;
		return !!(edit || typed);
	}

	readonly #edits: Record<string, () => unknown> = {
		"tui.editor.cursorLeft": () => this.moveTo(this.#characterBefore()),
		"tui.editor.cursorRight": () => this.moveTo(this.#characterAfter()),
		"tui.editor.cursorWordLeft": () => this.moveTo(this.#wordBefore()),
		"tui.editor.cursorWordRight": () => this.moveTo(this.#wordAfter()),
		"tui.editor.cursorLineStart": () => this.moveTo(this.lineStart),
		"tui.editor.cursorLineEnd": () => this.moveTo(this.lineEnd),
		"tui.editor.jumpForward": () => (this.#action = "jumpForward"),
		"tui.editor.jumpBackward": () => (this.#action = "jumpBackward"),
		"tui.editor.deleteCharBackward": () => this.replace(this.#outsideAtom(this.#characterBefore()), this.cursor, ""),
		"tui.editor.deleteCharForward": () => this.replace(this.cursor, this.#outsideAtom(this.#characterAfter()), ""),
		"tui.editor.deleteWordBackward": () => this.#kill(this.#wordBefore()),
		"tui.editor.deleteWordForward": () => this.#kill(this.#wordAfter()),
		"tui.editor.deleteToLineStart": () => this.#kill(Math.min(this.lineStart, this.#characterBefore())),
		"tui.editor.deleteToLineEnd": () => this.#kill(Math.max(this.lineEnd, this.#characterAfter())),
		"tui.editor.yank": () => this.#yank(0),
		"tui.editor.yankPop": () => {
			const yanked = this.#previous === "yank" ? this.#kills.pop() : undefined;
			if (yanked === undefined) return;
			this.#kills.unshift(yanked);
			this.#yank(yanked.length);
		},
		"tui.editor.undo": () => Object.assign(this, this.#undo.pop()),
	};

	#outsideAtom(index: number): number {
		return this.atomAround(index)?.[index < this.cursor ? 0 : 1] ?? index;
	}

	get #before(): string {
		return this.text.slice(Math.max(0, this.cursor - NEARBY), this.cursor);
	}

	get #after(): string {
		return this.text.slice(this.cursor, this.cursor + NEARBY);
	}

	#characterBefore(): number {
		return this.cursor - ([...graphemes(this.#before)].at(-1)?.length ?? 0);
	}

	#characterAfter(): number {
		const [first = ""] = graphemes(this.#after);
		return this.cursor + first.length;
	}

	#wordBefore(): number {
		return this.cursor - (this.#before.match(WORD_BEFORE)?.[0].length ?? 0);
	}

	#wordAfter(): number {
		return this.cursor + (this.#after.match(WORD_AFTER)?.[0].length ?? 0);
	}

	#jump(character: string): void {
		const forward = this.#previous === "jumpForward";
		const index = forward
			? this.text.indexOf(character, this.cursor + 1)
			: this.text.slice(0, this.cursor).lastIndexOf(character);
		if (index >= 0) this.moveTo(index);
	}

	#kill(to: number): void {
		const target = this.#outsideAtom(to);
		const [start, end] = [Math.min(target, this.cursor), Math.max(target, this.cursor)];
		if (start === end) return;
		const cut = this.text.slice(start, end);
		const joined = this.#previous === "kill" ? (this.#kills.pop() ?? "") : "";
		this.#kills.push(target < this.cursor ? cut + joined : joined + cut);
		this.replace(start, end, "");
		this.#action = "kill";
	}

	#yank(replacedLength: number): void {
		this.replace(this.cursor - replacedLength, this.cursor, this.#kills.at(-1) ?? "");
		this.#action = "yank";
	}
}
