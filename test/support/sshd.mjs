// A real sshd on a loopback port, with throw-away keys, for the current user.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { requireProgram } from "./programs.mjs";

/**
 * Gives `host`, the `sshArgs` that reach it, and `binDir`, which holds an `ssh` that needs none.
 * `connections()` counts those made so far, and `drop()` cuts the open ones as a network would.
 * `settings` are more lines for the server's configuration.
 */
export async function startSshd({ settings = [] } = {}) {
	const [sshd, ssh, keygen] = ["sshd", "ssh", "ssh-keygen"].map(requireProgram);
	const dir = mkdtempSync(join(tmpdir(), "reins-sshd-"));
	const path = (name) => join(dir, name);
	const write = (name, lines, mode) => writeFileSync(path(name), `${lines.join("\n")}\n`, { mode });
	for (const key of ["host", "user"]) execFileSync(keygen, ["-q", "-t", "ed25519", "-N", "", "-f", path(key)]);
	for (const folder of ["home", "bin", "tmp"]) mkdirSync(path(folder));

	const spare = await listen(createServer());
	const serverPort = spare.address().port;
	await new Promise((closed) => spare.close(closed));
	write("sshd_config", [
		...settings,
		`ListenAddress 127.0.0.1:${serverPort}`,
		`HostKey ${path("host")}`,
		`AuthorizedKeysFile ${path("user.pub")}`,
		`SetEnv HOME=${path("home")} TMPDIR=${path("tmp")}`,
		"PidFile none",
		"StrictModes no",
		"PermitUserRC no",
		"PasswordAuthentication no",
		"KbdInteractiveAuthentication no",
	]);
	const server = spawn(sshd, ["-D", "-e", "-f", path("sshd_config")], { stdio: ["ignore", "ignore", "pipe"] });
	const exited = once(server, "exit");
	await new Promise((resolve, reject) => {
		let log = "";
		server.stderr.on("data", (text) => {
			log += text;
			if (log.includes("Server listening")) resolve();
		});
		exited.then(() => reject(new Error(`sshd did not start: ${log}`)));
	});

	const sockets = new Set();
	let connections = 0;
	const relay = await listen(
		createServer({ noDelay: true }, (near) => {
			connections++;
			const far = connect({ port: serverPort, host: "127.0.0.1", noDelay: true });
			for (const [from, to] of [
				[near, far],
				[far, near],
			]) {
				sockets.add(from);
				from.on("error", () => {}).on("close", () => sockets.delete(from) && to.end());
				from.pipe(to);
			}
		}),
	);
	const drop = () => {
		for (const socket of sockets) socket.destroy();
	};

	const host = "reins-test-host";
	write("known_hosts", [`${host} ${readFileSync(path("host.pub"), "utf8").trim()}`]);
	write("ssh_config", [
		"HostName 127.0.0.1",
		`Port ${relay.address().port}`,
		`HostKeyAlias ${host}`,
		`IdentityFile ${path("user")}`,
		`UserKnownHostsFile ${path("known_hosts")}`,
		"GlobalKnownHostsFile none",
		"IdentitiesOnly yes",
		"IdentityAgent none",
	]);
	write("bin/ssh", ["#!/bin/sh", `exec '${ssh}' -F '${path("ssh_config")}' "$@"`], 0o755);

	async function stop() {
		drop();
		relay.close();
		server.kill();
		await exited;
		rmSync(dir, { recursive: true, force: true });
	}
	const sshArgs = ["-F", path("ssh_config")];
	return { host, sshArgs, binDir: path("bin"), home: path("home"), connections: () => connections, drop, stop };
}

async function listen(server) {
	await once(server.listen(0, "127.0.0.1"), "listening");
	return server;
}
