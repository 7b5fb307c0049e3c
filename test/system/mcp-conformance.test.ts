import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { onNode24 } from "../support/programs.mjs";

const CLIENT = join(import.meta.dirname, "../support/mcp-conformance-client.mjs");
// All client scenarios but the three for sign-ins with no user: client credentials (two) and cross-app access.
const AUTH = `metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd pre-registration resource-mismatch
	scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
	token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none offline-access-scope
	offline-access-not-supported 2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback`;
const SCENARIOS = [
	"initialize",
	"tools_call",
	"elicitation-sep1034-client-defaults",
	...AUTH.split(/\s+/).map((name) => `auth/${name}`),
];

async function passes(scenario) {
	const home = mkdtempSync(join(tmpdir(), "conformance-"));
	onTestFinished(() => rmSync(home, { recursive: true }));
	const [node, suite] = onNode24("conformance");
	const args = [suite, "client", "--command", `"${node}" "${CLIENT}"`, "--scenario", scenario, "--timeout", "120000"];
	const env = { PATH: process.env.PATH, HOME: home, REINS_NODE: process.execPath };
	const { failure, report } = await new Promise((resolve) =>
		execFile(node, args, { cwd: home, env }, (failure, stdout, stderr) =>
			resolve({ failure, report: stdout + stderr }),
		),
	);
	expect(report).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
	expect(failure).toBeNull();
}

test.for(SCENARIOS)("conformance: %s", passes);
// The suite measures a delay to within 200 ms, which a loaded machine can miss.
test("conformance: sse-retry", { retry: 3 }, () => passes("sse-retry"));
