import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("against the built types, a wrong hook name or result is a compile error", () => {
	const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", "test/types"], { encoding: "utf8" });
	expect([stdout, status]).toEqual(["", 0]);
});
