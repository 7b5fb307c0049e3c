// An npm registry on loopback, with packages that a test makes.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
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
		const body = answers.get(path) ?? JSON.stringify(packuments.get(path));
		response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(body ?? "{}");
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	onTestFinished(() => {
		server.closeAllConnections();
		server.close();
	});
	const url = `http://127.0.0.1:${server.address().port}`;

	/** The version that is published last is the latest. */
	function publish(manifest, files) {
		const { name, version } = manifest;
		const folder = mkdtempSync(join(scratch, "tarball-"));
		writeFiles(join(folder, "package"), { ...files, "package.json": manifest });
		const tarball = execFileSync("tar", ["-czf", "-", "package"], { cwd: folder });
		const path = `${name}/-/${version}.tgz`;
		answers.set(path, tarball);
		const dist = {
			tarball: `${url}/${path}`,
			integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
		};
		const versions = {
			...packuments.get(name)?.versions,
			[version]: { ...manifest, hasInstallScript: !!manifest.scripts, dist },
		};
		packuments.set(name, { name, versions, "dist-tags": { latest: version } });
	}
	return { url, publish, requests };
}
