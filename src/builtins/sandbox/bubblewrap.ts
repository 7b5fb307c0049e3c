// The bounds as arguments of bubblewrap, for Linux.
import fs from "node:fs";
import { ancestorsOf, nameOf } from "../../env/paths.ts";
import { type Bounds, isIn } from "./bounds.ts";

/** They can be mounted in from another network namespace, and are then not listed. */
const KNOWN_SOCKETS = ["/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock"];

function statOf(path: string): fs.Stats | undefined {
	try {
		return fs.statSync(path);
	} catch {
		return undefined;
	}
}

/** A read-only mount does not stop a connection, and Docker or a desktop bus would run anything for the caller. */
function socketsOutside({ writable, network }: Bounds): string[] {
	const table = fs.existsSync("/proc/net/unix") ? fs.readFileSync("/proc/net/unix", "utf8") : "";
	const listed = [...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path]) => path as string);
	const sockets = [...new Set([...listed, ...KNOWN_SOCKETS])].filter((path) => statOf(path)?.isSocket());
	const isResolver = (path: string): boolean => /\/(systemd\/resolve|nscd)\//.test(path);
	return [...new Set(sockets.map((path) => fs.realpathSync(path)))].filter(
		(path) => !isIn(writable, path) && !path.startsWith("/dev/") && !(network && isResolver(path)),
	);
}

/** Only what exists can be mounted on. These must be made first, or the command could make them itself. */
export function missingFolders({ writable, readOnly }: Bounds): string[] {
	return readOnly.filter((path) => isIn(writable, path) && !statOf(path) && !nameOf(path).startsWith("config"));
}

export function bubblewrapArguments(bounds: Bounds): string[] {
	const { writable, hidden, network } = bounds;
	const readOnly = bounds.readOnly.filter((path) => isIn(writable, path) && statOf(path));
	const covered = hidden.filter((path) => statOf(path) && !isIn(hidden, ancestorsOf(path)[0] ?? "/"));
	// A mount point cannot be renamed. Without this, `mv .git old` would make room for new hooks.
	const pinned = [...readOnly, ...covered]
		.flatMap(ancestorsOf)
		.filter((path) => isIn(writable, path) && !isIn(readOnly, path));
	const bound = [...new Set([...writable.filter(statOf), ...pinned])].sort();
	const cover = (path: string): string[] =>
		statOf(path)?.isDirectory() ? ["--tmpfs", path, "--remount-ro", path] : ["--ro-bind", "/dev/null", path];
	return [
		...["--die-with-parent", "--new-session", "--unshare-all", "--cap-drop", "ALL"],
		...(network ? ["--share-net"] : []),
		...["--ro-bind", "/", "/"],
		...bound.flatMap((path) => ["--bind", path, path]),
		...["--dev", "/dev", "--proc", "/proc"],
		...readOnly.flatMap((path) => ["--ro-bind", path, path]),
		...[...new Set(covered), ...socketsOutside(bounds).filter((path) => !isIn(hidden, path))].flatMap(cover),
	];
}
