import { headOf, tailOf } from "../../env/bytes.ts";
import { estimateText } from "../tokens.ts";

/** Keeps the start and the end of a text, about `tokens` in all. */
export function clip(text: string, tokens: number, advice = ""): string {
	const size = estimateText(text);
	if (size <= tokens) return text;
	const kept = Math.floor((text.length * Math.max(tokens - 12 - estimateText(advice), 0)) / size);
	const head = headOf(text, Math.ceil(kept * 0.7));
	const tail = tailOf(text, kept - head.length);
	return `${head}\n[${text.length - head.length - tail.length} characters left out${advice}]\n${tail}`;
}

/** The largest size, such that cutting every larger one down to it brings the sum within `budget`. */
export function fairShare(sizes: readonly number[], budget: number): number {
	let left = budget;
	for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
		const share = Math.floor(left / (sizes.length - index));
		if (size > share) return share;
		left -= size;
	}
	return Infinity;
}
