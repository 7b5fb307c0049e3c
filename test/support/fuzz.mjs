// Property tests are seeded and quick. With REINS_FUZZ_SECONDS, each runs that long on a fresh seed, or on
// REINS_FUZZ_SEED, and says how many cases it tried.
import { randomInt } from "node:crypto";
import fc from "fast-check";
import { expect } from "vitest";

const { REINS_FUZZ_SECONDS: seconds, REINS_FUZZ_SEED: given } = process.env;
const BATCH = 100;

/** `quick` is for fast-check, in an ordinary run. */
export async function checkProperty(property, quick) {
	if (!seconds) return fc.assert(property, { seed: 1, ...quick });
	// In batches, since a case that was interrupted would run on into the next test. Tests may fake `Date`.
	const first = given ? Number(given) : randomInt(2 ** 30);
	let cases = 0;
	for (let seed = first, end = process.uptime() + Number(seconds); process.uptime() < end; seed++, cases += BATCH)
		await fc.assert(property, { seed, numRuns: BATCH });
	process.stdout.write(`fuzz: ${cases} cases from seed ${first}: ${expect.getState().currentTestName}\n`);
}

/** Text that is made of these pieces. */
export const textOf = (pieces, maxLength = 20) =>
	fc.array(fc.constantFrom(...pieces), { maxLength, size: "max" }).map((chosen) => chosen.join(""));

/** Places at which to cut, for `cutAt`. */
export const cuts = fc.array(fc.nat(), { maxLength: 12 });

/** The pieces of a string or of bytes. */
export function cutAt(whole, places) {
	const ends = [...new Set([...places.map((place) => place % (whole.length || 1)), whole.length])].sort(
		(a, b) => a - b,
	);
	return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end)).filter((piece) => piece.length);
}

/** A value of the wrong kind for most fields. Undefined takes the field away. */
export const junk = fc.constantFrom(
	...[undefined, null, true, 0, -1, 7, 1e308, "", "x", "__proto__", "\ud83d"],
	...[[], [null], ["x"], [{}], {}, { type: "text" }, { toString: null }],
);

/** A copy of a JSON value in which one field, at any depth, is another. Any number chooses a field. */
export function withField(value, choice, replacement) {
	const copy = JSON.parse(JSON.stringify(value));
	const fieldsOf = (holder) =>
		holder && typeof holder === "object"
			? Object.keys(holder).flatMap((key) => [[holder, key], ...fieldsOf(holder[key])])
			: [];
	const fields = fieldsOf(copy);
	const [holder = {}, key] = fields[choice % fields.length] ?? [];
	holder[key] = replacement;
	return copy;
}
