import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REINS } from "../support/cli.mjs";

test("the built command passes the whole fault suite", async () => {
	const suite = [join(import.meta.dirname, "../faults.mjs"), "--", ...REINS];
	const report = await new Promise((resolve) =>
		execFile(process.execPath, suite, (_error, stdout, stderr) => resolve(stdout + stderr)),
	);
	expect(report.split("\n").filter((line) => line && !line.startsWith("ok "))).toEqual(["77 passed, 0 failed"]);
});
