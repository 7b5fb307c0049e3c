// /undo, /redo, /diff, and the offer that follows a move in the tree.
import { textOf } from "../../ai/messages.ts";
import type { ExtensionCommandContext, ExtensionContext } from "../../extensions/context.ts";
import { messageIn, type SessionEntry } from "../../log/entries.ts";
import { visible } from "../visible.ts";
import { describePlan, describeSteps, nameOf } from "./describe.ts";
import { checkAgainstDisk, combine, restore, type Step } from "./restore.ts";
import type { Checkpoint } from "./store.ts";
import { CHECKPOINT_ENTRY, newCheckpointId, type Undo } from "./undo.ts";

/** Marks the end of the branch that /undo leaves. */
const LEFT_ENTRY = "reins.undone";
/** Follows the move. `id` is the checkpoint of the restoring itself. */
const UNDO_ENTRY = "reins.undo";
const MAX_QUESTIONS = 10;

type Plan = { steps: Step[]; notes: string[] };

function dataOf(entry: SessionEntry, customType: string): { id?: string; leafId?: string } | undefined {
	return entry.type === "custom" && entry.customType === customType ? (entry.data ?? {}) : undefined;
}

const checkpointsIn = (entries: SessionEntry[]): string[] =>
	entries.flatMap((entry) => dataOf(entry, CHECKPOINT_ENTRY)?.id ?? []);
const isPrompt = (entry: SessionEntry): boolean => messageIn(entry)?.role === "user";

/** Gives `use` the net effect of undoing some checkpoints and redoing others, each list oldest first. */
async function withPlan(undo: Undo, back: string[], forward: string[], use: (plan: Plan) => unknown): Promise<void> {
	const { recorder, store } = undo;
	await undo.finish();
	const notes = new Set<string>();
	const load = (id: string): Checkpoint[] => {
		const checkpoint = store.load(id);
		if (!checkpoint) notes.add("the changes of a prompt whose checkpoint has been pruned, or was never saved");
		else if (checkpoint.root !== recorder.root) notes.add(`changes that were made in ${visible(checkpoint.root)}`);
		else for (const note of checkpoint.notes) notes.add(note);
		return checkpoint?.root === recorder.root ? [checkpoint] : [];
	};
	const [undone, redone] = [back.flatMap(load).reverse(), forward.flatMap(load)];
	try {
		await use({ steps: combine(undone, redone), notes: [...notes] });
	} finally {
		for (const { blobs } of [...undone, ...redone]) blobs.close();
	}
}

/** The steps that the user agrees to, or undefined. With `yes` nothing is asked, and files in conflict are left. */
async function agree(
	undo: Undo,
	ctx: ExtensionContext,
	title: string,
	lead: string,
	plan: Plan,
	yes: boolean,
): Promise<Step[] | undefined> {
	const { root } = undo.recorder;
	const steps = checkAgainstDisk(root, plan.steps);
	const text = [lead, describePlan(steps, plan.notes)].filter(Boolean).join("\n\n");
	if (!yes && !ctx.hasUI) throw new Error(`${title}\n${text}\n\nNobody can be asked here. Add --yes to go ahead.`);
	if (yes) ctx.ui.notify(text);
	else if (!(await ctx.ui.confirm(title, text))) return undefined;
	// The user may have saved a file while the dialog was open.
	const current = checkAgainstDisk(root, steps);
	const conflicts = current.filter(({ conflict }) => conflict);
	const kept = new Set(conflicts);
	const groups = conflicts.length > MAX_QUESTIONS ? [conflicts] : conflicts.map((step) => [step]);
	for (const group of yes ? [] : groups) {
		const what = group.length > 1 ? `${group.length} files` : nameOf(group[0] as Step);
		const why = `Someone other than the agent may have changed ${what} too. Yes discards those changes as well; no leaves things as they are.`;
		if (await ctx.ui.confirm(`Overwrite ${what}?`, why)) for (const step of group) kept.delete(step);
	}
	if (kept.size)
		ctx.ui.notify(
			`Left as it is: ${[...kept].slice(0, 20).map(nameOf).join(", ")}${kept.size > 20 ? " and more" : ""}`,
		);
	return current.filter((step) => !kept.has(step));
}

function carryOut(undo: Undo, ctx: ExtensionContext, id: string, steps: Step[], done: string): void {
	const failures = restore(undo.store, id, undo.recorder.root, steps);
	if (failures.length) ctx.ui.notify(`${done} Not restored:\n${failures.slice(0, 50).join("\n")}`, "warning");
	else ctx.ui.notify(done);
}

async function move(undo: Undo, ctx: ExtensionCommandContext, targetId: string): Promise<boolean> {
	undo.isMoving = true;
	try {
		return !(await ctx.navigateTree(targetId)).cancelled;
	} finally {
		undo.isMoving = false;
	}
}

function requireIdle(ctx: ExtensionContext): void {
	if (!ctx.isIdle()) throw new Error("The agent is still working. Wait for it, or abort it first.");
}

function saysYes(args: string): boolean {
	if (args && !/^(--yes|-y|yes)$/i.test(args)) throw new Error(`The only argument is --yes, not "${args}".`);
	return Boolean(args);
}

export async function undo(undo: Undo, args: string, ctx: ExtensionCommandContext): Promise<void> {
	const yes = saysYes(args);
	requireIdle(ctx);
	const branch = ctx.sessionManager.getBranch();
	const at = branch.findLastIndex(isPrompt);
	const prompt = branch[at];
	const message = prompt && messageIn(prompt);
	if (!prompt || message?.role !== "user") return ctx.ui.notify("There is nothing to undo.");
	const text = textOf(message.content);
	await withPlan(undo, checkpointsIn(branch.slice(at)), [], async (plan) => {
		const lead = `The conversation goes back to before: ${visible(text.replace(/\s+/g, " ").slice(0, 100).toWellFormed())}`;
		const steps = await agree(undo, ctx, "Undo the last prompt?", lead, plan, yes);
		if (!steps) return;
		requireIdle(ctx);
		undo.api.appendEntry(LEFT_ENTRY);
		const record = { id: newCheckpointId(), leafId: ctx.sessionManager.getLeafId() };
		if (!(await move(undo, ctx, prompt.id))) return;
		undo.api.appendEntry(UNDO_ENTRY, record);
		carryOut(undo, ctx, record.id, steps, "Undone. /redo brings it back.");
		if (!ctx.ui.getEditorText()) ctx.ui.setEditorText(text);
	});
}

export async function redo(undo: Undo, args: string, ctx: ExtensionCommandContext): Promise<void> {
	const yes = saysYes(args);
	requireIdle(ctx);
	const last = ctx.sessionManager.getBranch().findLast((entry) => isPrompt(entry) || dataOf(entry, UNDO_ENTRY));
	const { id, leafId } = (last && dataOf(last, UNDO_ENTRY)) ?? {};
	if (!id || !leafId || !ctx.sessionManager.getEntry(leafId)) return ctx.ui.notify("There is nothing to redo.");
	await withPlan(undo, [id], [], async (plan) => {
		const steps = await agree(undo, ctx, "Redo the prompt?", "The conversation returns to where it was.", plan, yes);
		if (!steps) return;
		requireIdle(ctx);
		if (await move(undo, ctx, leafId)) carryOut(undo, ctx, newCheckpointId(), steps, "Redone.");
	});
}

export async function diff(undo: Undo, args: string, ctx: ExtensionCommandContext): Promise<void> {
	if (args && !/^(session|all)$/i.test(args)) throw new Error(`Use /diff or /diff session, not "${args}".`);
	requireIdle(ctx);
	const branch = ctx.sessionManager.getBranch();
	const ids = checkpointsIn(args ? branch : branch.slice(Math.max(branch.findLastIndex(isPrompt), 0)));
	await withPlan(undo, [], ids, ({ steps, notes }) => {
		const patch = describeSteps(steps) || `${args ? "This session" : "The last prompt"} changed no files.`;
		ctx.ui.notify(notes.length ? `${patch}\n\nNot shown: ${notes.slice(0, 20).join("; ")}.` : patch);
	});
}

export async function offerRestore(
	undo: Undo,
	leaves: { oldLeafId: string | null; newLeafId: string | null },
	ctx: ExtensionContext,
): Promise<void> {
	const at = (id: string | null): string[] => (id ? checkpointsIn(ctx.sessionManager.getBranch(id)) : []);
	const [from, to] = [at(leaves.oldLeafId), at(leaves.newLeafId)];
	const [back, forward] = [from.filter((id) => !to.includes(id)), to.filter((id) => !from.includes(id))];
	if (undo.isMoving || !(back.length + forward.length)) return;
	await withPlan(undo, back, forward, async (plan) => {
		if (!checkAgainstDisk(undo.recorder.root, plan.steps).length) return;
		const steps = await agree(undo, ctx, "Restore the files to this point too?", "", plan, false);
		if (steps) carryOut(undo, ctx, newCheckpointId(), steps, "The files are restored.");
	});
}
