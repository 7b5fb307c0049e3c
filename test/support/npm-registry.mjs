// An npm registry on loopback, with packages that a test makes, or those that this project depends on.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

export function writeFiles(folder, files) {
	for (const [name, content] of Object.entries(files)) {
		mkdirSync(dirname(join(folder, name)), { recursive: true });
		writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
	}
}

/** Tarballs are made below `scratch`. */
export async function startRegistry(scratch) {
	const answers = new Map();
	const packuments = new Map();
	const requests = [];
	const server = createServer((request, response) => {
		const path = decodeURIComponent(request.url).slice(1);
		requests.push(path);
		const body = answers.get(path)?.() ?? JSON.stringify(packuments.get(path));
		response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(body ?? "{}");
	});
	server.keepAliveTimeout = 0; // A busy npm would find its idle connections closed.
	await once(server.listen(0, "127.0.0.1"), "listening");
	onTestFinished(() => {
		server.closeAllConnections();
		server.close();
	});
	const url = `http://127.0.0.1:${server.address().port}`;

	/** The version that is added last is the latest. */
	function add(manifest, integrity, readTarball) {
		const { name, version } = manifest;
		const path = `${name}/-/${name.split("/").at(-1)}-${version}.tgz`;
		answers.set(path, readTarball);
		const dist = { tarball: `${url}/${path}`, integrity };
		const versions = { ...packuments.get(name)?.versions, [version]: { ...manifest, dist } };
		packuments.set(name, { name, versions, "dist-tags": { latest: version } });
	}

	function publish(manifest, files) {
		const folder = mkdtempSync(join(scratch, "tarball-"));
		writeFiles(join(folder, "package"), { ...files, "package.json": manifest });
		const tarball = execFileSync("tar", ["-czf", "-", "package"], { cwd: folder });
		const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
		add({ ...manifest, hasInstallScript: !!manifest.scripts }, integrity, () => tarball);
	}

	/** Serves the packages of a lock file. Their tarballs are those that `npm ci` has left in npm's cache. */
	function mirror(lockFile) {
		const cache = execFileSync("npm", ["config", "get", "cache"], { encoding: "utf8" }).trim();
		for (const [place, entry] of Object.entries(JSON.parse(readFileSync(lockFile, "utf8")).packages)) {
			if (!entry.integrity) continue;
			const [algorithm, digest] = entry.integrity.split("-");
			const hex = Buffer.from(digest, "base64").toString("hex");
			const file = join(cache, "_cacache/content-v2", algorithm, hex.slice(0, 2), hex.slice(2, 4), hex.slice(4));
			const manifest = { name: place.split("node_modules/").at(-1), ...entry };
			add(manifest, entry.integrity, () => (existsSync(file) ? readFileSync(file) : undefined));
		}
	}
	return { url, publish, mirror, requests };
}
