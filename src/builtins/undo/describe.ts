// Steps, in words and as a diff.
import { decodeUtf8 } from "../../env/bytes.ts";
import { showName } from "../../tools/result.ts";
import { MIB, truncateHead } from "../../tools/truncate.ts";
import { patchOf } from "../patch.ts";
import type { Step, Version } from "./restore.ts";
import { fromKey } from "./state.ts";

const MAX_LISTED = 40;

export const nameOf = ({ key, from, to }: Step): string =>
	showName(fromKey(key)) + ((to.state.kind === "none" ? from : to).state.kind === "folder" ? "/" : "");

function list(heading: string, lines: string[]): string {
	const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
	return lines.length ? [heading, ...lines.slice(0, MAX_LISTED), ...more].join("\n  ") : "";
}

export function describePlan(steps: Step[], notes: string[]): string {
	const line = (step: Step): string =>
		`${step.to.state.kind === "none" ? "delete " : step.from.state.kind === "none" ? "create " : "restore"} ${nameOf(step)}`;
	const parts = [
		steps.length ? list("Files:", steps.filter(({ conflict }) => !conflict).map(line)) : "No files change.",
		list("Changed by someone else too, so only if you say so:", steps.filter(({ conflict }) => conflict).map(line)),
		list("Cannot be restored:", notes),
	];
	return parts.filter(Boolean).join("\n\n");
}

/** Undefined for what is not text. */
function textIn({ state, blobs }: Version): string | undefined {
	if (state.kind === "link") return `link to ${fromKey(state.target)}\n`;
	if (state.kind !== "file") return state.kind === "skipped" ? undefined : "";
	const bytes = blobs.read(state);
	return bytes && !bytes.includes(0) ? decodeUtf8(bytes, { keepBom: true }) : undefined;
}

function describeStep(step: Step): string {
	const [from, to, name] = [step.from.state, step.to.state, nameOf(step)];
	const [before, after] = [textIn(step.from), textIn(step.to)];
	const verb = from.kind === "none" ? "created" : to.kind === "none" ? "deleted" : "changed";
	const mode =
		"mode" in from && "mode" in to && from.mode !== to.mode
			? `${name}: mode ${from.mode.toString(8)} to ${to.mode.toString(8)}`
			: "";
	if (before === undefined || after === undefined) return `${name}: ${verb} (not text)`;
	if (before === after) return mode || `${name}: ${verb}`;
	const patch = patchOf(
		from.kind === "none" ? "/dev/null" : `a/${name}`,
		to.kind === "none" ? "/dev/null" : `b/${name}`,
		before,
		after,
	);
	return mode ? `${mode}\n${patch}` : patch;
}

export function describeSteps(steps: Step[]): string {
	let text = "";
	let shown = 0;
	for (; shown < steps.length && text.length < MIB; shown++) text += `${describeStep(steps[shown] as Step)}\n`;
	const { content, truncated } = truncateHead(text, { maxLines: 10_000, maxBytes: MIB });
	const cut =
		truncated || shown < steps.length ? `\n[Cut at 10,000 lines or 1 MiB. ${steps.length} paths changed in all.]` : "";
	return content.replace(/\n$/, "") + cut;
}
