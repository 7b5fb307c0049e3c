/** Cuts growing Markdown where what follows cannot change what came before, so that each piece is parsed once. */
export class Paragraphs {
	readonly #settled: string[] = [];
	#start = 0;
	#scanned = 0;
	#fence = "";
	#afterBlank = false;

	/** `text` begins with that of the last call. The last piece is the one that still grows. */
	of(text: string): string[] {
		for (let end = text.indexOf("\n", this.#scanned); end >= 0; end = text.indexOf("\n", this.#scanned)) {
			const line = text.slice(this.#scanned, end);
			if (this.#afterBlank && !this.#fence && /^\S/.test(line)) {
				this.#settled.push(text.slice(this.#start, this.#scanned));
				this.#start = this.#scanned;
			}
			const [, fence = "", rest = ""] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
			if (!this.#fence) this.#fence = rest.includes("`") ? "" : fence;
			else if (fence.startsWith(this.#fence) && !rest.trim()) this.#fence = "";
			this.#afterBlank = !line.trim();
			this.#scanned = end + 1;
		}
		return [...this.#settled, text.slice(this.#start)];
	}
}
