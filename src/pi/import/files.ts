// The files and folders that are copied whole.
import fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isFolder, pathsIn } from "../../session/resources/locations.ts";
import { type Places, pathBelow, type Step, stepsFor } from "./plan.ts";

export const RESOURCE_FOLDERS = {
	extensions: "Extensions",
	skills: "Skills",
	prompts: "Prompts",
	themes: "Themes",
	agents: "Agents",
};
export const INSTRUCTIONS = /^((AGENTS(\.override)?|CLAUDE|(APPEND_)?SYSTEM)\.md)$/i;

const isThere = (path: string): boolean => fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/** Does not look at installed dependencies, nor behind the links in a folder. */
function isSame(source: string, target: string): boolean {
	const [a, b] = [source, target].map((path) => fs.statSync(path, { throwIfNoEntry: false }));
	if (a?.isFile() && b?.isFile())
		return (
			a.size === b.size &&
			(Math.abs(a.mtimeMs - b.mtimeMs) < 1 || fs.readFileSync(source).equals(fs.readFileSync(target)))
		);
	if (!a?.isDirectory() || !b?.isDirectory()) return false;
	const paths = pathsIn(source).filter((path) => !fs.lstatSync(path).isSymbolicLink());
	return basename(source) === "node_modules" || paths.every((path) => isSame(path, join(target, basename(path))));
}

/** A link to a place outside `whole` must still lead there from the copy. Times are kept: sessions are sorted by them. */
function copyTree(source: string, target: string, whole: string): void {
	const stats = fs.lstatSync(source);
	if (stats.isSymbolicLink()) {
		const written = fs.readlinkSync(source);
		const absolute = resolve(fs.realpathSync(dirname(source)), written);
		fs.symlinkSync(source !== whole && pathBelow(whole, absolute) !== undefined ? written : absolute, target);
	} else if (stats.isDirectory()) {
		fs.mkdirSync(target, { mode: stats.mode | 0o700 });
		for (const name of fs.readdirSync(source)) copyTree(join(source, name), join(target, name), whole);
	} else if (stats.isFile()) {
		fs.copyFileSync(source, target);
		fs.utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
	}
}

/** The copy gets its name only when it is complete, so that one that is cut off is made again. */
function copy(source: string, target: string): void {
	const draft = join(dirname(target), `.${basename(target).slice(0, 200)}.importing`);
	fs.mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
	fs.rmSync(draft, { recursive: true, force: true });
	try {
		copyTree(source, draft, source);
		if (!isThere(target)) fs.renameSync(draft, target);
	} finally {
		fs.rmSync(draft, { recursive: true, force: true });
	}
}

function fileSteps(group: string, source: string, target: string, from: string): Step[] {
	return stepsFor(group, source, target, from, () => {
		const step = { group, name: basename(source) };
		if (isThere(target)) return [{ ...step, outcome: isSame(source, target) ? "same" : "kept" }];
		// Through a link, Reins would write to Pi's file.
		const isShared = group === "Sessions" || pathBelow(from, source) !== undefined;
		return [{ ...step, outcome: "copy", apply: () => copy(isShared ? fs.realpathSync(source) : source, target) }];
	});
}

const isSession = (path: string): boolean => path.endsWith(".jsonl");

export function planFiles({ from, to }: Places): Step[] {
	const eachIn = (group: string, folder: string, target: string, wanted = (_path: string): boolean => true): Step[] =>
		(isFolder(folder) ? fs.readdirSync(folder).sort() : [])
			.filter((name) => !name.startsWith(".") && wanted(name))
			.flatMap((name) => fileSteps(group, join(folder, name), join(target, name), from));
	return [
		...eachIn("Instructions", from, to.agentDir, (name) => INSTRUCTIONS.test(name)),
		...Object.entries(RESOURCE_FOLDERS).flatMap(([name, group]) =>
			eachIn(group, join(from, name), join(to.agentDir, name)),
		),
		...pathsIn(join(from, "sessions")).flatMap((folder) =>
			eachIn("Sessions", folder, join(to.dataDir, "sessions", basename(folder)), isSession),
		),
	];
}
