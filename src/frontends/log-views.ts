// The parts of a long session that a frontend in another process asks for, in place of all its entries.
import type { AgentMessage } from "../agent/events.ts";
import { isShown } from "../export/tree.ts";
import { messageIn, type SessionEntry } from "../log/entries.ts";
import type { SessionManager } from "../log/session-manager.ts";
import { SessionError } from "../log/storage.ts";
import { totalsOf, type UsageTotals } from "../log/usage.ts";

/** A message that the user sees, and the id of its entry. */
export interface BranchItem {
	id: string;
	message: AgentMessage;
}

export interface BranchPage {
	items: BranchItem[];
	hasEarlier: boolean;
}

export function itemOf(entry: SessionEntry): BranchItem | undefined {
	const message = isShown(entry) ? messageIn(entry) : undefined;
	return message && { id: entry.id, message };
}

/** The entries from `id` up to the root. Only those that are taken are parsed. */
export function* upFrom(log: SessionManager, id: string | null): Generator<SessionEntry> {
	const seen = new Set<SessionEntry>();
	for (let entry = log.getEntry(id ?? ""); entry && !seen.has(entry); entry = log.getEntry(entry.parentId ?? "")) {
		seen.add(entry);
		yield entry;
	}
}

/** The end of the branch, or what comes before an entry. It goes past `limit` to keep results with their calls. */
export function branchPage(
	log: SessionManager,
	{ before, limit = 60 }: { before?: string; limit?: number } = {},
): BranchPage {
	const end = before === undefined ? log.getLeafId() : log.getEntry(before)?.parentId;
	if (end === undefined) throw new SessionError("not_found", `This session has no entry ${JSON.stringify(before)}.`);
	const items: BranchItem[] = [];
	for (const entry of upFrom(log, end)) {
		const item = itemOf(entry);
		if (item && items.length >= limit && items.at(-1)?.message.role !== "toolResult")
			return { items: items.reverse(), hasEarlier: true };
		if (item) items.push(item);
	}
	return { items: items.reverse(), hasEarlier: false };
}

/** What each reply on the branch used, with its tools and any summary that followed it. */
export function turnsOf(log: SessionManager): { turns: UsageTotals[] } {
	const turns: SessionEntry[][] = [];
	for (const entry of log.getBranch()) {
		if (messageIn(entry)?.role === "assistant") turns.push([]);
		turns.at(-1)?.push(entry);
	}
	return { turns: turns.map((entries) => totalsOf(entries)) };
}
