// The authorization server is a real one, which revokes a sign-in whose refresh token is used twice.
import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { setUpMcp, until } from "./support/mcp.mjs";
import { serveHttp } from "./support/mcp-server.mjs";
import { browse, startOAuthServer } from "./support/oauth-server.mjs";

const FILE = "../agent/mcp-auth.json";

async function guarded() {
	const oauth = await startOAuthServer();
	const refused = new Set();
	const server = await serveHttp({
		async intercept({ headers }, response, { params }) {
			const token = headers.authorization?.replace("Bearer ", "");
			if (params?.arguments?.text === "tell") return response.writeHead(500).end(`You sent ${token}`);
			return (!token || refused.has(token) || !(await oauth.isValid(token))) && response.writeHead(401).end();
		},
	});
	onTestFinished(server.close);
	const { clientId, scope, tokenUrl } = oauth.endpoints;
	const authServerMetadataUrl = new URL("/.well-known/openid-configuration", tokenUrl).href;
	const it = await setUpMcp({
		a: { url: server.url, oauth: { clientId, scope, authServerMetadataUrl }, exposure: "direct" },
	});
	const saved = () => Object.values(JSON.parse(it.read(FILE)))[0];
	async function login(user, how) {
		const before = user.notices().length;
		const ending = user.notice("/mcp login a");
		ending.catch(() => {});
		await browse(await until(() => /^http.*/m.exec(user.notices().slice(before).join("\n"))?.[0]), how);
		return ending;
	}
	return { it, oauth, saved, login, expire: () => refused.add(saved().tokens.access_token) };
}

test("sign in, use, renew once for several processes, and sign out; the tokens are in one private file only", async () => {
	const { it, oauth, saved, login, expire } = await guarded();
	const user = it.user();
	await user.say("hi");
	expect(user.notices()).toEqual([expect.stringContaining("/mcp login a")]);
	expect(await login(user)).toBe("a: connected, 1 tool");
	expect(statSync(it.path(FILE)).mode & 0o777).toBe(0o600);
	const echo = (text) => user.use("mcp_call", { tool: "mcp__a__echo", arguments: { text } });
	expect(await echo("tell")).toContain("You sent [hidden]");

	const first = saved().tokens;
	expire();
	const [result, ...lists] = await Promise.all([echo("x"), it.bare(["mcp", "list"]), it.bare(["mcp", "list"])]);
	expect([result, lists.map(({ code }) => code), oauth.refreshes]).toEqual(['echo {"text":"x"}', [0, 0], 1]);
	const shown = JSON.stringify([user.events, lists, it.entries()]);
	for (const tokens of [first, saved().tokens])
		expect([shown.includes(tokens.access_token), shown.includes(tokens.refresh_token)]).toEqual([false, false]);

	expect((await it.bare(["mcp", "logout", "a"])).stdout).toBe("Signed out of a.\n");
	expect([saved(), await echo("x")]).toEqual([undefined, expect.stringContaining("needs a sign-in")]);
});

test("a sign-in that is refused or runs out of time, and a renewal that fails, delete nothing", async () => {
	const { it, oauth, login, expire } = await guarded();
	const user = it.user();
	await login(user);
	const before = it.read(FILE);
	await expect(login(user, { refuse: true })).rejects.toThrow("No sign-in to a: The sign-in was not completed");
	expect(await it.bare(["mcp", "login", "a", "--timeout", "0.5"])).toMatchObject({
		code: 1,
		stderr: expect.stringContaining("within 0.5 s"),
	});
	expire();
	await oauth.close();
	expect(await user.use("mcp__a__echo")).toContain("Its token could not be renewed");
	expect(it.read(FILE)).toBe(before);
});

test("a provider's key is sent in place of a sign-in, and a refused header is named", async () => {
	const server = await serveHttp({
		intercept: ({ headers }, response) => headers.authorization !== "Bearer key" && response.writeHead(401).end(),
	});
	onTestFinished(server.close);
	const it = await setUpMcp({
		a: { url: server.url, auth: { provider: "local" } },
		b: { url: server.url, headers: { authorization: "wrong" } },
	});
	expect((await it.bare(["mcp", "list"])).stdout).toMatch(/^a: connected[\s\S]*refuses the Authorization header/);
	await it.user().connected("a");
});
