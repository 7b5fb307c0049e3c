export * from "../env/index.ts";
export type { QueuedInput, QueueKind } from "../log/annotations.ts";
export type {
	BranchSummaryEntry,
	CompactionEntry,
	ContextEditEntry,
	CustomEntry,
	CustomMessageEntry,
	EntryDraft,
	LabelEntry,
	MessageEntry,
	ModelChangeEntry,
	SessionEntry,
	SessionHeader,
	SessionInfoEntry,
	ThinkingLevelChangeEntry,
	UsageEntry,
} from "../log/entries.ts";
export * from "../log/messages.ts";
export { buildSessionContext, type SessionContext } from "../log/projection.ts";
export { type NewSessionOptions, SessionManager } from "../log/session-manager.ts";
export * from "../log/storage.ts";
export type { SessionTreeNode } from "../log/tree.ts";
export type { UsageTotals } from "../log/usage.ts";
export * from "../tools/index.ts";
export type { CompactionPreparation, CompactionSettings } from "./compaction/plan.ts";
export { AgentHarnessError } from "./errors.ts";
export type {
	AgentHarnessEvent,
	AgentHarnessEventResultMap,
	AgentHarnessHookEvent,
	CompactionResult,
	RunOutcome,
	TreePreparation,
} from "./events.ts";
export { AgentHarness, type PromptOptions } from "./harness.ts";
export type { NavigateOptions, NavigateResult } from "./navigation.ts";
export type { AgentHarnessPhase } from "./operation.ts";
export type { AgentHarnessOptions } from "./options.ts";
export { formatSkillIndex, loadSkills } from "./resources/skills.ts";
export { loadPromptTemplates } from "./resources/templates.ts";
export type * from "./resources/types.ts";
export type { RetrySettings } from "./retry.ts";
export type { HarnessTool, SystemPromptInput } from "./state.ts";
