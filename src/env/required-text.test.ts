import fc from "fast-check";
import { expect, test } from "vitest";
import { checkProperty } from "../../test/support/fuzz.mjs";
import { requiredTexts } from "./required-text.ts";

test("takes the longest sure text of each alternative", () => {
	expect(requiredTexts("function\\s+loads?\\(|a\\.b")).toEqual(["a.b", "function"]);
	expect(requiredTexts("a|b*")).toBeUndefined();
	expect(requiredTexts("é(a|b)*", true)).toEqual(["(a|b)*"]);
});

test("never rules out a text that matches", async () => {
	const part = fc.constantFrom(..."ab.*+?|()^$", "\\.", "\\b", "[ab]", "[(|]", "{0,1}", "{2}", "(?!", "\\x61", "\\|");
	const text = fc.string({ unit: fc.constantFrom(..."ab.|("), maxLength: 4 });
	const holds = (parts: string[], sample: string) => {
		const pattern = parts.join("");
		try {
			if (!new RegExp(pattern).test(sample)) return true;
		} catch {
			return true;
		}
		return requiredTexts(pattern)?.some((needed) => sample.includes(needed)) ?? true;
	};
	await checkProperty(fc.property(fc.array(part, { maxLength: 6 }), text, holds), { numRuns: 20_000 });
});
