import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { anchorsOf, DOCS, ROOT, tokensOf } from "./support/manual.mjs";

const pages = ["README.md", "SECURITY.md", "CONTRIBUTING.md", ...DOCS.map((name) => `docs/${name}`)];
const links = pages.flatMap((page) =>
	tokensOf(page, "link", "image")
		.filter(({ href }) => !URL.canParse(href))
		.map(({ href }) => {
			const [path, anchor] = href.split("#");
			return { page, target: path ? join(dirname(page), path) : page, anchor };
		}),
);

test("every relative link and anchor leads somewhere", () => {
	const isBroken = ({ target, anchor }) =>
		!existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
	expect(links.filter(isBroken)).toEqual([]);
});

test("the README leads to every page", () => {
	const reached = links.filter(({ page }) => page === "README.md").map(({ target }) => target);
	expect(reached).toEqual(expect.arrayContaining(pages.slice(1)));
});
