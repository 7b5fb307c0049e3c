// A request repeats nearly all of the one before it. So the bytes of a session's transcript are kept, and only
// what is new is encoded: otherwise a conversation would cost time and garbage in the square of its length.
import type { HttpRequest } from "./call.ts";
import { isObject, toWireJson } from "./json.ts";

/** Where the protocols keep the transcript. */
const LIST_KEYS = ["messages", "input", "contents"];
const SHORT_LIST = 16;
/** The last items may carry cache markers, which move on with the next request. */
const UNSETTLED_ITEMS = 4;
const SESSIONS_KEPT = 8;

const encoder = new TextEncoder();
const bySession = new Map<string, EncodedList>();

/** Shares the strings, which makes comparing them instant. Anything but plain data becomes NaN, which equals nothing. */
function copyOf(value: unknown): unknown {
	if (typeof value !== "object" || value === null) return value;
	if (Array.isArray(value)) return value.map(copyOf);
	if (Object.getPrototypeOf(value) !== Object.prototype) return Number.NaN;
	return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copyOf(member)]));
}

function isSame(copy: unknown, value: unknown): boolean {
	if (copy === value) return true;
	if (Array.isArray(copy))
		return Array.isArray(value) && copy.length === value.length && copy.every((item, i) => isSame(item, value[i]));
	if (!isObject(copy) || !isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return false;
	let surplus = 0;
	for (const _key in value) surplus++;
	for (const key in copy) {
		if (!isSame(copy[key], value[key]) || !(key in value)) return false;
		surplus--;
	}
	return surplus === 0;
}

/** Items as JSON, each followed by a comma. Bytes that were handed out never change: a request may still be sending them. */
class EncodedList {
	#bytes = new Uint8Array(0);
	readonly #items: { copy: unknown; end: number }[] = [];

	encode(items: readonly unknown[], count: number): Uint8Array<ArrayBuffer> {
		const known = this.#items;
		let same = 0;
		while (same < count && same < known.length && isSame(known[same]?.copy, items[same])) same++;
		let end = known[same - 1]?.end ?? 0;
		if (same < known.length) this.#bytes = this.#bytes.subarray(0, end);
		known.length = same;
		for (const item of items.slice(same, count)) {
			const added = encoder.encode(`${toWireJson(item ?? null)},`);
			if (end + added.length > this.#bytes.length) {
				const grown = new Uint8Array(2 * (end + added.length));
				grown.set(this.#bytes.subarray(0, end));
				this.#bytes = grown;
			}
			this.#bytes.set(added, end);
			end += added.length;
			known.push({ copy: copyOf(item), end });
		}
		return this.#bytes.subarray(0, end);
	}
}

/** The same JSON as `toWireJson(payload)`: in parts, if it is a long conversation of a session. */
export function encodeBody(payload: unknown, sessionId: string | undefined): HttpRequest["body"] {
	const fields = isObject(payload) ? Object.entries(payload) : [];
	const position = fields.findIndex(
		([key, value]) => LIST_KEYS.includes(key) && Array.isArray(value) && value.length > SHORT_LIST,
	);
	const [key, items] = (fields[position] ?? []) as [string?, unknown[]?];
	if (!sessionId || !key || !items) return toWireJson(payload);

	const list = bySession.get(sessionId) ?? new EncodedList();
	bySession.delete(sessionId);
	bySession.set(sessionId, list);
	for (const oldest of bySession.keys()) if (bySession.size > SESSIONS_KEPT) bySession.delete(oldest);

	const settled = items.length - UNSETTLED_ITEMS;
	const head = toWireJson(Object.fromEntries([...fields.slice(0, position), [key, []]])).slice(0, -"]}".length);
	const after = toWireJson(Object.fromEntries(fields.slice(position + 1))).slice(1);
	const tail = `${toWireJson(items.slice(settled)).slice(1)}${after === "}" ? "" : ","}${after}`;
	return [encoder.encode(head), list.encode(items, settled), encoder.encode(tail)];
}
