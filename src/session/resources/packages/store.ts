// The fetched packages of one scope. Each version is fetched into a new folder, and counts only once the file `current`
// names it. So a fetch that fails or is killed leaves the earlier version as it was.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { type Folders, shortName } from "../../../config/folders.ts";
import { pathsIn } from "../locations.ts";
import type { RemoteSource } from "./source.ts";

export interface Installed {
	root: string;
	/** From npm, or the start of a commit's id. */
	version: string;
	/** The folder that holds `root` and its dependencies. */
	folder: string;
}

export class PackageStore {
	readonly path: string;

	constructor(path: string) {
		this.path = path;
	}

	/** A project's packages are kept with the user's data too: a repository cannot bring a copy of its own. */
	static of({ dataDir }: Folders, projectDir?: string): PackageStore {
		return new PackageStore(join(dataDir, "packages", projectDir ? shortName(projectDir) : "user"));
	}

	/** Another version or ref in the settings is another place, which is then found to be empty. */
	placeOf(source: RemoteSource): string {
		const pin = source.type === "npm" ? source.range : source.ref;
		return join(this.path, shortName(pin ? `${source.id}@${pin}` : source.id));
	}

	installed(source: RemoteSource): Installed | undefined {
		const place = this.placeOf(source);
		try {
			const { name, version } = JSON.parse(readFileSync(join(place, "current"), "utf8"));
			const folder = join(place, name);
			const root = rootIn(folder, source);
			return existsSync(root) ? { root, version, folder } : undefined;
		} catch {
			return undefined;
		}
	}

	/** Removes every copy of this package but those of `kept`. */
	discard(source: RemoteSource, kept: readonly RemoteSource[] = []): void {
		const place = this.placeOf(source);
		if (!kept.some((other) => this.placeOf(other) === place)) rmSync(place, { recursive: true, force: true });
	}

	/** Removes earlier versions, and what a killed fetch has left. Call it under the lock of the place. */
	tidy(source: RemoteSource): void {
		const current = this.installed(source)?.folder;
		for (const path of pathsIn(this.placeOf(source)))
			if (path !== current && /^v-/.test(basename(path))) rmSync(path, { recursive: true, force: true });
	}
}

export const rootIn = (folder: string, source: RemoteSource): string =>
	source.type === "npm" ? join(folder, "node_modules", source.name) : folder;

/** Whether the source names exactly what is installed, so that there can be nothing newer. */
export function isPinned(source: RemoteSource, { version }: Installed): boolean {
	if (source.type === "npm") return source.range?.replace(/^[v=]/, "") === version;
	return /^[\da-f]{7,}$/.test(source.ref ?? "") && version.startsWith(source.ref?.slice(0, version.length) ?? "");
}
