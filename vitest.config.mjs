import { defineConfig } from "vitest/config";

// The time-outs only end a test that hangs. Speed is measured in the benchmark.
const fuzzing = (process.env.REINS_FUZZ_SECONDS ?? 0) * 1000;
const project = (name, include, timeout) => ({
	test: { name, include, testTimeout: timeout + fuzzing, hookTimeout: timeout },
});

export default defineConfig({
	test: {
		projects: [
			project("unit", ["src/**/*.test.ts", "test/*.test.ts"], 60_000),
			project("system", ["test/system/*.test.ts"], 300_000),
		],
	},
});
