import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundleProgram, folderWith } from "../../../test/support/envs.ts";
import { tryLock, withLock } from "./process-lock.ts";

const PROGRAM = `
	import fs from "node:fs";
	import { tryLock, withLock } from "src/env/node/process-lock.ts";
	const [role, path] = process.argv.slice(2);
	if (role === "hold") {
		console.log(Object.keys(tryLock(path))[0]);
		process.stdin.resume();
	} else {
		for (let i = 0; i < 20; i++)
			await withLock(path, async () => {
				const count = Number(fs.readFileSync(path, "utf8"));
				await new Promise((wake) => setTimeout(wake, 1));
				fs.writeFileSync(path, String(count + 1));
			});
	}`;

async function setup() {
	const program = await bundleProgram(PROGRAM);
	const folder = folderWith({ file: "0" });
	const path = join(folder, "file");
	function start(role: string) {
		const child = spawn(process.execPath, [program, role, path], { stdio: ["pipe", "pipe", "inherit"] });
		onTestFinished(() => void child.kill());
		return Object.assign(child, { ended: once(child, "exit") });
	}
	async function hold() {
		const holder = start("hold");
		expect(String(await once(holder.stdout, "data"))).toBe("release\n");
		return holder;
	}
	return { folder, path, start, hold };
}

test("a second process is refused with the holder's id, until the holder exits", async () => {
	const { folder, path, hold } = await setup();
	const holder = await hold();
	expect(tryLock(path)).toEqual({ holder: holder.pid });
	await expect(withLock(path, () => {}, 20)).rejects.toThrow(`process ${holder.pid}`);
	holder.stdin.end();
	await holder.ended;
	expect(readdirSync(folder)).toEqual(["file"]);
});

test("the lock of a killed process is taken at the first try", async () => {
	const { folder, path, hold } = await setup();
	const holder = await hold();
	holder.kill("SIGKILL");
	await holder.ended;
	expect(await withLock(path, () => "mine", 0)).toBe("mine");
	expect(readdirSync(folder)).toEqual(["file"]);
});

test("processes that compete for a killed holder's lock lose no update", async () => {
	const { path, start, hold } = await setup();
	const holder = await hold();
	const workers = Array.from({ length: 5 }, () => start("count"));
	holder.kill("SIGKILL");
	for (const worker of workers) expect(await worker.ended).toEqual([0, null]);
	expect(readFileSync(path, "utf8")).toBe("100");
});

test("a claim whose process id has gone to another process is stale", async () => {
	const path = join(folderWith(), "file");
	mkdirSync(`${path}.reins-lock`);
	writeFileSync(`${path}.reins-lock/${process.ppid}-1-0`, "");
	expect(await withLock(path, () => "mine", 0)).toBe("mine");
});

test("it excludes within one process too, and is let go when the work throws", async () => {
	const path = join(folderWith(), "file");
	const work = () => {
		throw new Error(JSON.stringify(tryLock(path)));
	};
	await expect(withLock(path, work)).rejects.toThrow(`{"holder":${process.pid}}`);
	expect(await withLock(path, () => "mine", 0)).toBe("mine");
});
