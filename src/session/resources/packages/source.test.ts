import { expect, test } from "vitest";
import { parseSource } from "./source.ts";

test.each([
	["git:example.com/me/kit@v1", "https://example.com/me/kit", "v1"],
	["https://example.com/me/kit.git", "https://example.com/me/kit.git"],
	[" HTTPS://Example.com/me/kit/#feature/x ", "https://Example.com/me/kit/", "feature/x"],
	["git:git@example.com:me/kit@v1", "git@example.com:me/kit", "v1"],
	["git@example.com:me/kit.git", "git@example.com:me/kit.git"],
	["git+ssh://git@example.com/me/kit", "ssh://git@example.com/me/kit"],
	["git://example.com/me/kit", "git://example.com/me/kit"],
])("%s is one repository", (text, url, ref = undefined) => {
	expect(parseSource(text, "/")).toMatchObject({ type: "git", id: "git:example.com/me/kit", url, ref });
});

test("a port is kept, and a password is not shown", () => {
	expect(parseSource("https://me:secret@example.com:8443/kit@v1", "/")).toEqual({
		type: "git",
		label: "https://example.com:8443/kit@v1",
		id: "git:example.com:8443/kit",
		url: "https://me:secret@example.com:8443/kit",
		ref: "v1",
	});
});

test("npm and paths", () => {
	expect(parseSource("npm:@me/kit@^1.2", "/")).toMatchObject({ id: "npm:@me/kit", name: "@me/kit", range: "^1.2" });
	expect(parseSource("../kit", "/nowhere/base")).toMatchObject({ type: "local", path: "/nowhere/kit" });
});

test.each([
	"",
	"npm:",
	"npm:../up",
	"npm:-g",
	"git:kit",
	"git:-o@host:x",
	"git:example.com/kit@--force",
	"ftp://example.com/kit",
])("%j is refused", (text) => expect(() => parseSource(text, "/")).toThrow("does not name a package"));
