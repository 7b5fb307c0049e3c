import { joinBytes, tailOf, toBytes } from "../env/bytes.ts";
import { type FileSystem, unwrap } from "../env/env.ts";
import { messageOf } from "../env/file-errors.ts";
import { keepOutput } from "./saved-outputs.ts";
import {
	countNewlines,
	DEFAULT_MAX_BYTES,
	DEFAULT_MAX_LINES,
	formatSize,
	MIB,
	type TruncationResult,
	truncateTail,
} from "./truncate.ts";

const MAX_FILE_BYTES = 256 * MIB;
/** With this much waiting for the disk, the command is made to wait too. */
const MAX_UNSAVED_BYTES = 4 * MIB;
/** More than can be shown, so that the line cut at its start never is. */
const TAIL_CHARS = DEFAULT_MAX_BYTES + 8;

/** Keeps the end of a command's output. Once that is not all of it, the whole goes to a file. */
export class CommandOutput {
	fullOutputPath: string | undefined;
	/** Why the file is missing or incomplete. */
	fullOutputError: string | undefined;
	readonly #fs: FileSystem;
	/** Pending while the file is being written. */
	#saving: Promise<void> | undefined;
	#tail = "";
	#newlines = 0;
	#bytes = 0;
	#savedBytes = 0;
	#unsaved: Uint8Array[] = [];

	/** Given a path in a temporary folder of its own, all of the output goes there as it comes, however short it is. */
	constructor(fs: FileSystem, path?: string) {
		this.#fs = fs;
		this.fullOutputPath = path;
	}

	get #lines(): number {
		return this.#newlines + (this.#tail && !this.#tail.endsWith("\n") ? 1 : 0);
	}

	/** Gives a promise if the caller should wait before it adds more. */
	add(text: string): Promise<void> | undefined {
		const bytes = toBytes(text);
		this.#bytes += bytes.length;
		this.#newlines += countNewlines(text);
		this.#tail = tailOf(text.length >= TAIL_CHARS ? text : this.#tail + text, TAIL_CHARS);
		if (this.fullOutputError) return undefined;
		this.#unsaved.push(bytes);
		if (this.fullOutputPath || this.#bytes > DEFAULT_MAX_BYTES || this.#lines > DEFAULT_MAX_LINES)
			this.#saving ??= this.#save();
		return this.#bytes - this.#savedBytes > MAX_UNSAVED_BYTES ? this.#saving : undefined;
	}

	async #save(): Promise<void> {
		try {
			const path = this.fullOutputPath ?? `${unwrap(await this.#fs.createTempDir())}/output.log`;
			while (this.#unsaved.length) {
				const batch = joinBytes(this.#unsaved.splice(0));
				unwrap(await this.#fs.appendFile(path, batch.subarray(0, MAX_FILE_BYTES - this.#savedBytes)));
				this.fullOutputPath = path;
				this.#savedBytes += batch.length;
				if (this.#savedBytes > MAX_FILE_BYTES) throw new Error(`it stops at ${formatSize(MAX_FILE_BYTES)}.`);
			}
		} catch (error) {
			this.fullOutputError = `The output could not all be saved: ${messageOf(error)}`;
			this.#unsaved = [];
		}
		this.#saving = undefined;
	}

	/** Call it once, when the command has ended. */
	async finish(): Promise<void> {
		await this.#saving;
		if (this.fullOutputPath)
			await keepOutput(this.#fs, this.fullOutputPath, Math.min(this.#savedBytes, MAX_FILE_BYTES));
	}

	get shown(): TruncationResult {
		return { ...truncateTail(this.#tail), totalLines: this.#lines, totalBytes: this.#bytes };
	}
}
