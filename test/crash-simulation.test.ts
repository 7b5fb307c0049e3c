import { expect, test } from "vitest";
import { simulate } from "./support/crash-simulation.mjs";

const SEEDS_IN_A_TEST = 25;

test.each([0, 25, 50, 75, 100, 125, 150, 175])("a crash at any write loses nothing: 25 seeds from %i", async (from) => {
	let crashes = 0;
	for (let seed = from; seed < from + SEEDS_IN_A_TEST; seed++) crashes += await simulate(seed);
	expect(crashes).toBeGreaterThan(10 * SEEDS_IN_A_TEST);
});
