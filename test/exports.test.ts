// The public names of the built package. A later version may add to exports.txt, but never takes a line from it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { API, SymbolFlags } from "typescript/sync";
import { afterAll, expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const SUBPATHS = Object.entries(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).exports)
	.filter(([, target]) => target.types)
	.map(([subpath, target]) => ({ name: join("reins", subpath), ...target }));

const compiler = new API({ cwd: ROOT });
afterAll(() => compiler.close());
const program = compiler.createProgram(
	SUBPATHS.map(({ types }) => join(ROOT, types)),
	{},
);

/** A class is both a value and a type. */
function declaredIn(file, meaning) {
	const { checker } = program.getProject();
	const resolved = (symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
	return checker
		.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, file))))
		.filter((symbol) => resolved(symbol).flags & meaning)
		.map(({ name }) => name)
		.sort();
}

test("each subpath exports the values and types that are listed", async () => {
	const lines = SUBPATHS.flatMap(({ name, types }) => [
		...declaredIn(types, SymbolFlags.Value).map((value) => `${name} value ${value}\n`),
		...declaredIn(types, SymbolFlags.Type).map((type) => `${name} type ${type}\n`),
	]);
	await expect(lines.join("")).toMatchFileSnapshot("exports.txt");
});

test.each(SUBPATHS)("the bundles of $name have the values that its types declare", async (subpath) => {
	for (const bundle of [subpath.default, subpath.browser].filter(Boolean)) {
		// The browser's bundle of the elements needs a page.
		if (bundle.endsWith("browser/web-ui.js")) continue;
		expect(Object.keys(await import(join(ROOT, bundle))).sort()).toEqual(declaredIn(subpath.types, SymbolFlags.Value));
	}
});
