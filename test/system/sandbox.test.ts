// Real bubblewrap, on files and servers that the test makes.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { JobTable } from "../../src/builtins/jobs/table.ts";
import { confine } from "../../src/builtins/sandbox/confine.ts";
import { unwrap } from "../../src/env/env.ts";
import { NodeExecutionEnv } from "../../src/env/node/node-env.ts";
import { call, setUp } from "../support/cli.mjs";
import { requireProgram } from "../support/programs.mjs";
import { obedient, resultsIn, userOf } from "../support/user.mjs";

let top;
let plain;
const at = (path) => join(top, path);

beforeEach(() => {
	requireProgram("bwrap");
	top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "sandbox-")));
	const files = ["it's here/a.txt", "outside/b.txt", "home/.ssh/id_rsa", "home/.netrc", "agent/auth.json", "temp/t"];
	for (const file of [...files, "agent/settings.json"]) {
		fs.mkdirSync(dirname(at(file)), { recursive: true });
		fs.writeFileSync(at(file), `content of ${file}`);
	}
	vi.stubEnv("HOME", at("home"));
	execFileSync("git", ["init", "-q"], { cwd: at("it's here") });
});
afterEach(async () => {
	await plain?.cleanup();
	vi.unstubAllEnvs();
	fs.rmSync(top, { recursive: true });
});

async function start(settings = {}, cwd = at("it's here")) {
	plain = new NodeExecutionEnv({ cwd });
	const env = await confine(plain, { cwd, tempDir: at("temp"), agentDir: at("agent"), ownFolders: [] }, settings);
	const sh = async (command) => unwrap(await env.exec(command, { mergeStderr: true }));
	return { env, sh, works: async (command) => (await sh(command)).exitCode === 0 };
}

test("commands and file tools write only in the workspace, the temporary folder and what is allowed", async () => {
	const { env, sh, works } = await start();
	expect(
		await sh(`echo "it's" > new; echo b > $TMPDIR/x; cat new $TMPDIR/x ../outside/b.txt >/dev/stderr; exit 7`),
	).toMatchObject({ stdout: "it's\nb\ncontent of outside/b.txt", exitCode: 7 });
	expect((await sh(`: ${"x".repeat(200_000)}; echo long`)).stdout).toBe("long\n");
	fs.symlinkSync(at("outside"), at("it's here/link"));
	for (const path of ["../outside/b.txt", "link/new", "~/new", "../agent/settings.json"]) {
		expect(await works(`echo x > ${path}`), path).toBe(false);
		expect(await env.writeFile(path, "x"), path).toMatchObject({ error: { code: "permission_denied" } });
	}
	expect(fs.readdirSync(at("outside"))).toEqual(["b.txt"]);
	expect((await env.writeFile("sub/ok", "x")).ok).toBe(true);
	expect(await (await start({ allowWrite: ["../outside"] })).works("echo x > link/new")).toBe(true);
});

test("git's hooks and config and the project's settings stay read-only, and commits work", async () => {
	const { env, works } = await start();
	for (const path of [".git/hooks/pre-commit", ".git/config", ".reins/settings.json", ".pi/settings.json"]) {
		expect(await works(`mkdir -p ${dirname(path)} && echo x >> ${path}`), path).toBe(false);
		expect((await env.appendFile(path, "x")).ok, path).toBe(false);
	}
	expect(await works("mv .git old")).toBe(false);
	expect(await works("git add . && git -c user.name=t -c user.email=t@t commit -qm one")).toBe(true);
	expect(fs.readdirSync(at("it's here")).sort()).toEqual([".git", "a.txt"]);
});

test("credentials cannot be read, also from a workspace that holds them", async () => {
	vi.stubEnv("SOME_API_KEY", "content of the key");
	vi.stubEnv("WANTED_TOKEN", "wanted");
	const { env, sh, works } = await start({ denyRead: ["outside"], allowEnv: ["WANTED_TOKEN"] }, top);
	const secrets = ["~/.ssh/id_rsa", "~/.netrc", "agent/auth.json", "outside/b.txt"];
	const { stdout } = await sh(`cat ${secrets.join(" ")} /proc/*/environ; env`);
	expect(stdout).not.toContain("content of");
	expect(stdout).toContain("WANTED_TOKEN=wanted");
	for (const path of secrets) expect((await env.readTextFile(path)).ok, path).toBe(false);
	const found = [];
	await env.search({ path: ".", pattern: "content of" }, ({ path }) => found.push(path) > 0);
	expect(found.sort()).toEqual(["agent/settings.json", "it's here/a.txt", "temp/t"]);
	expect([await works("echo x > agent/settings.json"), await works("mv home moved")]).toEqual([false, false]);
});

test("there is no network unless it is allowed, and no way to the sockets of other programs", async () => {
	const servers = [createServer().listen(0, "127.0.0.1"), createServer().listen(at("outside/socket"))];
	await Promise.all(
		servers.map((server) =>
			once(
				server.on("request", (_, res) => res.end()),
				"listening",
			),
		),
	);
	const get = (options) => `${process.execPath} -e 'http.get(${JSON.stringify(options)}, () => process.exit())'`;
	const tcp = get({ host: "127.0.0.1", port: servers[0].address().port });
	const socket = get({ socketPath: at("outside/socket") });
	const [closed, open] = [await start(), await start({ network: true })];
	expect(unwrap(await plain.exec(socket)).exitCode).toBe(0);
	expect(await Promise.all([closed.works(tcp), closed.works(socket), open.works(tcp), open.works(socket)])).toEqual([
		false,
		false,
		true,
		false,
	]);
	for (const server of servers) server.close();
});

test("a background job is confined too, and can be stopped", async () => {
	const { env } = await start();
	const table = new JobTable();
	const job = await table.start(env, "touch ../outside/x; sleep 1.5; echo up; sleep 600");
	await vi.waitFor(async () => expect(unwrap(await env.readTextFile(job.logPath))).toMatch(/Read-only.*\nup/), 20_000);
	await table.stop(job);
	expect(job.ending).toBe("was stopped");
});

test("a launcher that is missing, broken or in the workspace is an error", async () => {
	for (const folder of ["outside", "it's here"])
		fs.writeFileSync(at(`${folder}/bwrap`), "#!/bin/sh\necho no namespaces; exit 1", { mode: 0o755 });
	vi.stubEnv("PATH", at("it's here"));
	await expect(start()).rejects.toThrow("Install the package bubblewrap");
	vi.stubEnv("PATH", at("outside"));
	await expect(start()).rejects.toThrow("no namespaces");
});

test("--sandbox holds for the model's tools, the user's commands and the check, and a project cannot widen it", async () => {
	const breakOut = "echo x > ../escaped";
	const calls = [
		call("bash", { command: `touch ok; ${breakOut}` }),
		call("write", { path: "../escaped", content: "x" }),
		call("read", { path: "../agent/models.json" }),
		call("bash", { command: "seq 5000; cat ../agent/checkpoints/*/*/blobs" }),
	];
	const project = { sandbox: { enabled: false, allowWrite: [".."] }, extensions: ["-builtin:sandbox"] };
	const settings = { sandbox: { enabled: true, denyRead: ["private"] }, permissions: { allow: ["read"] } };
	const it = await setUp([...calls, { text: "done" }], {
		settings,
		files: { ".reins/settings.json": project, private: "hunter2" },
	});
	const user = userOf(it, ["--approve", "--check", `${breakOut}; true`], [true]);
	await user.say("go");
	expect(resultsIn(it)).toEqual(
		[/Read-only/, /sandbox does not let/, /sandbox does not let/, /saved in \S+[\s\S]*Exit code 1/].map((text) =>
			expect.stringMatching(text),
		),
	);
	expect(it.model.requests.at(-1).raw).not.toContain("hunter2");
	expect(it.sent(0)[0]).toContain("no network");
	expect((await user.send("bash", { command: breakOut })).exitCode).toBe(1);
	expect(["ok", "../escaped"].map((name) => fs.existsSync(it.path(name)))).toEqual([true, false]);
	await user.say("/undo");
	expect(fs.readdirSync(it.cwd).sort()).toEqual([".reins", "private"]);
});

test("a sub-agent in a worktree is confined to it", async () => {
	const script = (request) => {
		if (request.messages[0].text.includes("You are a sub-agent")) return obedient(request);
		return request.messages.at(-1).resultFor
			? { text: "done" }
			: call("task", { prompt: `echo 1 > a; touch ${it.cwd}/b`, worktree: true });
	};
	const it = await setUp(script);
	const git = (...args) => execFileSync("git", args, { cwd: it.cwd, env: it.env, encoding: "utf8" }).trim();
	git("init", "-q");
	git("-c", "user.name=t", "-c", "user.email=t@t", "commit", "--allow-empty", "-qm", "first");
	await it.run(["--sandbox", "--tools", "+task", "-p", "go"]);
	expect([resultsIn(it)[0], fs.readdirSync(it.cwd)]).toEqual([expect.stringContaining("on the branch"), [".git"]]);
	expect(git("show", `${git("branch", "--list", "reins/*")}:a`)).toBe("1");
});

test("if the sandbox cannot start, nothing runs", async () => {
	const it = await setUp(obedient);
	it.env.PATH = it.home;
	expect(await it.run(["--sandbox", "-p", "echo > a"])).toMatchObject({
		code: 2,
		stderr: expect.stringContaining("Install the package bubblewrap"),
	});
	expect(it.model.requests).toEqual([]);
});
