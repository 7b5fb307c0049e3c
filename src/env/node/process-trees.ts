// Finds and ends what commands have started. It costs nothing until there is something to end.
//
// A process belongs to a command if it is in the command's session or group, descends from a process
// that belongs, or has inherited the command's mark in its environment, as a daemon does.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";

/** Holds the marks of all the commands that a process runs under, as one agent may start another. */
export const MARK_VARIABLE = "REINS_COMMANDS";

interface ProcessRow {
	pid: number;
	parent: number;
	/** Its session where that is known, or else its group. */
	leader: number;
}

function readOrEmpty(path: string): string {
	try {
		return readFileSync(path, "latin1");
	} catch {
		return "";
	}
}

/** Those that began after this one, where the system tells. */
function listProcesses(): ProcessRow[] {
	if (!existsSync("/proc/self/stat")) return listWithPs();
	const fieldsOf = (pid: string): string[] => {
		const stat = readOrEmpty(`/proc/${pid}/stat`);
		return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
	};
	const ownStart = Number(fieldsOf("self")[19]);
	return readdirSync("/proc").flatMap((name) => {
		const fields = /^\d+$/.test(name) ? fieldsOf(name) : [];
		if (!(Number(fields[19]) >= ownStart)) return [];
		return { pid: Number(name), parent: Number(fields[1]), leader: Number(fields[3]) };
	});
}

function listWithPs(): ProcessRow[] {
	try {
		const table = execFileSync("ps", ["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="], { encoding: "utf8" });
		return [...table.matchAll(/(\d+) +(\d+) +(\d+)/g)].map(([, pid, parent, leader]) => ({
			pid: Number(pid),
			parent: Number(parent),
			leader: Number(leader),
		}));
	} catch {
		return [];
	}
}

function send(pid: number, signal: NodeJS.Signals | 0): boolean {
	try {
		return process.kill(pid, signal);
	} catch {
		return false;
	}
}

/** Stops all before it kills any: a shell that saw its child die would go on to its next command. */
function endTrees(leaders: number[], mark: string): void {
	const stopped = new Set<number>();
	for (const leader of leaders) send(-leader, "SIGSTOP");
	for (let known = -1; known < stopped.size; ) {
		known = stopped.size;
		for (const { pid, parent, leader } of listProcesses()) {
			if (stopped.has(pid)) continue;
			const related = leaders.includes(leader) || stopped.has(parent) || stopped.has(leader);
			if ((related || readOrEmpty(`/proc/${pid}/environ`).includes(mark)) && send(pid, "SIGSTOP")) stopped.add(pid);
		}
	}
	for (const leader of leaders) send(-leader, "SIGKILL");
	for (const pid of stopped) send(pid, "SIGKILL");
}

const used = new Set<ProcessTrees>();

function endEverything(): void {
	for (const trees of used) trees.endAll();
}

/** The commands of one env. Each is spawned as the leader of a session of its own. */
export class ProcessTrees {
	readonly #prefix = `${process.pid}-${Math.random().toString(36).slice(2)}-`;
	readonly #running = new Set<number>();
	/** Groups that have outlived their leader. */
	readonly #lingering = new Set<number>();
	#count = 0;

	newMark(): string {
		return `${this.#prefix}${this.#count++};`;
	}

	started(leader: number): void {
		if (!used.size) process.on("exit", endEverything);
		used.add(this);
		this.#running.add(leader);
	}

	exited(leader: number): void {
		this.#running.delete(leader);
		this.#lingering.add(leader);
		this.#forgetEnded();
	}

	/** The number of an empty group is free, and a process that has it now is a stranger. */
	#forgetEnded(): void {
		for (const leader of this.#lingering) if (!send(-leader, 0) || send(leader, 0)) this.#lingering.delete(leader);
	}

	end(leader: number, mark: string): void {
		endTrees([leader], mark);
	}

	endAll(): void {
		if (!used.delete(this)) return;
		if (!used.size) process.off("exit", endEverything);
		this.#forgetEnded();
		endTrees([...this.#running, ...this.#lingering], this.#prefix);
		this.#lingering.clear();
	}
}
