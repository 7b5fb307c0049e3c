// The tree of a session as a flat list that is short enough to send and to read.
import { previewOf } from "../export/entry-view.ts";
import { buildTree, inReadingOrder, isLandmark, roleOf, type TreeNode } from "../export/tree.ts";
import type { SessionManager } from "../log/session-manager.ts";

export interface OutlineRow {
	id: string;
	text: string;
	label?: string;
	/** The number of forks above it. */
	depth: number;
	isPrompt: boolean;
	startsBranch: boolean;
	isOnBranch: boolean;
	isLeaf: boolean;
}

export function outlineOf(log: SessionManager): { rows: OutlineRow[] } {
	const tree = buildTree(log.getEntries(), log.getLeafId());
	const branch = new Set(log.getBranch());
	const leaf = tree.nodes.findLast(({ entry }) => branch.has(entry));
	const isListed = (node: TreeNode): boolean => isLandmark(node, { ...tree, leaf });
	const rows = [...inReadingOrder(tree)]
		.filter(({ node }) => isListed(node))
		.map(({ node, depth }) => ({
			id: node.entry.id,
			text: previewOf(node),
			label: node.label,
			depth,
			isPrompt: roleOf(node.entry) === "user",
			startsBranch: node.siblings.length > 1,
			isOnBranch: branch.has(node.entry),
			isLeaf: node === leaf,
		}));
	return { rows };
}
